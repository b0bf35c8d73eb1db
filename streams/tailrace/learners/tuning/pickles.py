"""Copying and storing River models, however deep their trees are.

Plain `pickle` recurses, and a few thousand rising values of one feature make a tree's splitter too deep for it. Here
each part of a tree is first written empty, and filled in later, level by level. The bytes name no class of ours.
"""

import collections
import copyreg
import io
import operator
import pickle
from typing import Any, NamedTuple

import numpy as np

_PROTOCOL = 5
_CONTAINERS = (dict, list, set, collections.deque)


class Frozen(NamedTuple):
    data: bytes
    parts: int
    """How many objects and entries the model has. Unlike the length of `data`, it is equal for equal models."""


class _Filling(NamedTuple):
    part: object
    state: object


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, wanted: tuple[type, ...]) -> None:
        super().__init__(file, _PROTOCOL)
        self.wanted = wanted
        self.found: list[object] = []
        self.unfilled: list[_Filling] = []
        self.parts = 0

    def reducer_override(self, part: Any) -> Any:
        kind: Any = type(part)
        if kind is _Filling:
            return operator.getitem, ([part.part], 0), part.state
        if kind is np.ndarray and not part.flags.forc:  # A strided view pickles unlike its own restored copy.
            return part.copy().__reduce_ex__(_PROTOCOL)
        if kind.__module__.startswith(("builtins", "numpy")) or isinstance(part, type):
            return NotImplemented
        self.parts += 1 + sum(map(_entries, getattr(part, "__dict__", {}).values()))
        if kind in self.wanted:
            self.found.append(part)
        if kind is collections.defaultdict and part and _makes_statistics(factory := part.default_factory):
            # A query leaves blank entries in a scaler. Given a sample, the digest can overlook them.
            return operator.getitem, ([kind(factory), factory()], 0), None, None, iter(part.items())
        if kind.__module__.startswith("river.tree.") and kind.__hash__ in (None, object.__hash__):
            make, arguments, *rest = part.__reduce_ex__(_PROTOCOL)
            if make is copyreg.__newobj__ and rest[0] is not None and not any(rest[1:]):  # type: ignore[attr-defined]
                self.unfilled.append(_Filling(part, rest[0]))
                return make, arguments
        return NotImplemented


def _makes_statistics(factory: object) -> bool:
    made = getattr(factory, "func", factory)
    return isinstance(made, type) and made.__module__.startswith("river.stats.")


def _entries(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.size
    return len(value) if isinstance(value, _CONTAINERS) else 0


def freeze(model: object, wanted: tuple[type, ...] = ()) -> Frozen:
    """Pickle a model, noting its parts that have a `wanted` type."""
    file = io.BytesIO()
    pickler = _Pickler(file, wanted)
    pickler.dump(model)
    while pickler.unfilled:
        level, pickler.unfilled = pickler.unfilled, []
        pickler.dump(level)
    pickler.dump(tuple(pickler.found))
    return Frozen(file.getvalue(), pickler.parts)


def thaw_with_parts(data: bytes) -> tuple[Any, tuple[Any, ...]]:
    """Return a copy of the frozen model, and the wanted parts of that copy. The bytes must be trusted."""
    unpickler = pickle.Unpickler(io.BytesIO(data))
    model = unpickler.load()
    while isinstance(found := unpickler.load(), list):
        pass
    return model, found


def thaw(data: bytes) -> Any:
    return thaw_with_parts(data)[0]
