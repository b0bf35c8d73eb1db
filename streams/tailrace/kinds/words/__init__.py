"""The kind `words`: see what is new in a stream of text, and which words change their meaning."""

from tailrace.kinds.words.kind import Words

KIND = Words

__all__ = ["KIND"]
