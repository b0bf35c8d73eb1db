"""A learner's state as plain data, and its digest."""

import hashlib
from typing import Any

import msgspec
import numpy as np

from tailrace.core.pickled import hash_of_pickles

State = dict[str, Any]
"""Dicts, lists, text, 64-bit integers, floats, booleans, None, bytes and numeric NumPy arrays.

Tuples come back from a snapshot as lists, and dicts keep their order. Two models that learned the same events
give equal states, whether or not one was restored on the way: leave out spare capacity and caches. `bytes`
that are a pickle (protocol 4 or 5) are compared by what they hold, and other bytes as they are.
"""


def digest(state: State) -> str:
    """Return a short hash that is equal for equal states.

    >>> digest({"weights": np.zeros(2)}) == digest({"weights": np.ones(2)})
    False
    """
    hasher = hashlib.sha256()

    def feed(value: object) -> None:
        if isinstance(value, np.ndarray):
            hasher.update(f"{value.dtype.str}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif isinstance(value, dict):
            hasher.update(msgspec.msgpack.encode(list(value)))
            feed(list(value.values()))
        elif isinstance(value, list | tuple):
            if _SCALARS.issuperset(map(type, value)):
                hasher.update(msgspec.msgpack.encode(value))
                return
            hasher.update(b"[%d" % len(value))
            for item in value:
                feed(item)
        elif isinstance(value, bytes):
            hasher.update(msgspec.msgpack.encode(hash_of_pickles(value) or value))
        else:
            hasher.update(msgspec.msgpack.encode(value))

    feed(state)
    return hasher.hexdigest()[:16]


_SCALARS = frozenset({str, int, float, bool, type(None)})
