"""The kind `words`: see words change their meaning in a stream of text."""

from tailrace.kinds.words.kind import Words

KIND = Words

__all__ = ["KIND"]
