"""The scene lives with its kind."""

from tailrace.kinds.recommend.scene import SCENE

__all__ = ["SCENE"]
