"""How an algorithm refuses its data."""

from tailrace.core.errors import TailraceError

__all__ = ["Unsuitable"]


class Unsuitable(TailraceError, ValueError):
    """The data is too small, too large or of the wrong form. A job shows the message as it is."""
