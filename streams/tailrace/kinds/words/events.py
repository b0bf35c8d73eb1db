"""The event that a word tracker learns, as it is journalled."""

import msgspec


class Document(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    text: str
    id: str | None = None
    source: str | None = None
    erase: bool = False
    """It is no document, but the command to erase the one with this `id`."""
