"""Scenes are a part of the SDK."""

from tailrace.sdk.scene import Scene

__all__ = ["Scene"]
