"""The event that a word tracker learns, as it is journalled."""

import msgspec


class Document(msgspec.Struct, array_like=True, gc=False):
    text: str
