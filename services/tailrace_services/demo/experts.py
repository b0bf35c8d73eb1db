"""The scene lives with its kind."""

from tailrace.kinds.experts.scene import SCENE

__all__ = ["SCENE"]
