"""The scene lives with its kind."""

from tailrace.kinds.predict.scene import SCENE

__all__ = ["SCENE"]
