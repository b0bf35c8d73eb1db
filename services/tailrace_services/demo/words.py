"""The scene lives with its kind."""

from tailrace.kinds.words.scene import SCENE

__all__ = ["SCENE"]
