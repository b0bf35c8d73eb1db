"""A hash of what a pickle holds. It reads the opcodes as data: nothing that they name is imported or called.

Equal objects can pickle differently, so the hash leaves out which equal parts are one object, and the order within a
set or a dict. It also leaves out what a model holds without having learned it, which may differ between replicas.
"""

import hashlib
import pickle
from collections.abc import Iterator
from typing import Any

_Part = Any
"""A scalar as the bytes that pickle wrote for it, or a list: an opcode, and then the parts that it holds."""


def _table(*rows: tuple[int, bytes]) -> list[int]:
    found = {opcode: value for value, opcodes in rows for opcode in opcodes}
    return [found.get(opcode, 0) for opcode in range(256)]


_HEADERS = (pickle.PROTO + b"\x04", pickle.PROTO + b"\x05")
_SCALAR_SIZE = _table(
    (1, pickle.NONE + pickle.NEWTRUE + pickle.NEWFALSE + pickle.EMPTY_TUPLE),
    (2, pickle.BININT1),
    (3, pickle.BININT2),
    (5, pickle.BININT),
    (9, pickle.BINFLOAT),
)
_LENGTH_SIZE = _table(
    (1, pickle.SHORT_BINUNICODE + pickle.SHORT_BINBYTES + pickle.LONG1),
    (4, pickle.BINUNICODE + pickle.BINBYTES + pickle.LONG4),
    (8, pickle.BINUNICODE8 + pickle.BINBYTES8 + pickle.BYTEARRAY8),
)
_MAKES_FROM = _table(
    (1, pickle.TUPLE1),
    (2, pickle.TUPLE2 + pickle.STACK_GLOBAL + pickle.REDUCE + pickle.NEWOBJ),
    (3, pickle.TUPLE3 + pickle.NEWOBJ_EX),
)
_ADDS = _table((1, pickle.APPEND), (2, pickle.SETITEM))
_SKIPS = _table((2, pickle.PROTO), (9, pickle.FRAME), (1, pickle.STOP))
_MAKES_EMPTY = pickle.EMPTY_DICT + pickle.EMPTY_LIST + pickle.EMPTY_SET
_ADDS_MARKED = pickle.SETITEMS + pickle.APPENDS + pickle.ADDITEMS
_MAKES_FROM_MARKED = pickle.TUPLE + pickle.FROZENSET
_MEMOIZE, _GET, _LONG_GET, _MARK, _BUILD, _POP, _POP_MARK = (
    pickle.MEMOIZE + pickle.BINGET + pickle.LONG_BINGET + pickle.MARK + pickle.BUILD + pickle.POP + pickle.POP_MARK
)


def _texts(words: str) -> list[bytes]:
    return [pickle.SHORT_BINUNICODE + bytes([len(word)]) + word.encode() for word in words.split()]


_UUID, _GETITEM, _DEFAULTDICT = (
    [pickle.STACK_GLOBAL, *_texts(name)] for name in ("uuid UUID", "_operator getitem", "collections defaultdict")
)
_ZERO, _FLOAT_ZERO = pickle.BININT1 + bytes(1), pickle.BINFLOAT + bytes(8)
_BLANKS = [
    ([pickle.TUPLE1, [pickle.STACK_GLOBAL, *_texts(f"builtins {name}")]], zero)
    for name, zero in (("int", _ZERO), ("float", _FLOAT_ZERO))
]
_WITH_DEFAULT = pickle.DICT
"""Begins a defaultdict, which goes on with its factory, the value of an entry that is blank, and its items."""
_RIVER_CACHES = frozenset(
    _texts(
        "_plan _inference_transformers _last_step_cached _last_step_params _m_arr _m_dirty "  # A query fills these.
        "_active_leaf_size_estimate _inactive_leaf_size_estimate _size_estimate_overhead_fraction"  # Memory in use.
    )
)
_SEEDS, _GENERATORS = _texts("seed _seed"), frozenset(_texts("rng _rng"))


def hash_of_pickles(data: bytes) -> bytes | None:
    """Hash what one pickler wrote with protocol 4 or 5. Return None for any other bytes."""
    if not (data.startswith(_HEADERS) and data.endswith(pickle.STOP)):
        return None
    try:
        return _hash(_read(data))
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def _read(data: bytes) -> _Part:
    stack: list[_Part] = [pickle.STOP]
    memo: list[_Part] = []
    marks: list[int] = []
    at, end = 0, len(data)
    while at < end:
        opcode, size = data[at], 1
        if opcode == _MEMOIZE:
            memo.append(stack[-1])
        elif opcode == _GET:
            size = 2
            stack.append(memo[data[at + 1]])
        elif _SCALAR_SIZE[opcode]:
            size = _SCALAR_SIZE[opcode]
            stack.append(data[at : at + size])
        elif opcode == _LONG_GET:
            size = 5
            stack.append(memo[int.from_bytes(data[at + 1 : at + 5], "little")])
        elif count := _MAKES_FROM[opcode]:
            stack[-count:] = [_made(data[at : at + 1], stack[-count:])]
        elif opcode == _BUILD:
            state = stack.pop()
            stack[-1].append(_learned(stack[-1][1], state))
        elif count := _ADDS[opcode] or (opcode in _ADDS_MARKED and len(stack) - marks.pop()):
            stack[-count - 1].extend(stack[-count:])
            del stack[-count:]
        elif opcode == _MARK:
            marks.append(len(stack))
        elif opcode in _MAKES_EMPTY:
            stack.append([data[at : at + 1]])
        elif width := _LENGTH_SIZE[opcode]:
            size += width + int.from_bytes(data[at + 1 : at + 1 + width], "little")
            text = data[at : at + size]
            stack.append(text if size < 64 else _short(text))
        elif opcode in _MAKES_FROM_MARKED:
            first = marks.pop()
            stack[first:] = [[data[at : at + 1], *stack[first:]]]
        elif opcode in (_POP, _POP_MARK):
            del stack[-1 if opcode == _POP else marks.pop() :]
        elif _SKIPS[opcode]:
            size = _SKIPS[opcode]
        elif opcode not in _ADDS_MARKED:
            raise ValueError("not an opcode that Python writes")
        at += size
    if at > end or marks:
        raise ValueError("cut short")
    return stack


def _made(opcode: bytes, parts: list[_Part]) -> _Part:
    if opcode == pickle.REDUCE and parts[0] == _DEFAULTDICT:
        return [_WITH_DEFAULT, parts[1], next((zero for factory, zero in _BLANKS if factory == parts[1]), b"")]
    if opcode == pickle.REDUCE and parts[0] == _GETITEM and parts[1][2] == _ZERO:
        # `freeze` writes `[part][0]` to fill in a part, and `[part, blank][0]` to show a defaultdict's blank entry.
        _, part, *blank = parts[1][1]
        part[2 : 2 + len(blank)] = blank
        return part
    return [opcode, *parts]


def _learned(kind: _Part, state: _Part) -> _Part:
    """Leave out random ids, which key River's rules, and River's caches and generators that were given no seed."""
    if kind == _UUID:
        return pickle.NONE
    if state[0] != pickle.EMPTY_DICT or kind[0] != pickle.STACK_GLOBAL or not kind[1].startswith(b"river.", 2):
        return state
    pairs = list(zip(state[1::2], state[2::2], strict=True))
    left_out = _RIVER_CACHES | _GENERATORS if any((seed, pickle.NONE) in pairs for seed in _SEEDS) else _RIVER_CACHES
    return [state[0], *(each for pair in pairs if type(pair[0]) is list or pair[0] not in left_out for each in pair)]


def _short(data: bytes) -> bytes:
    return b"#" + hashlib.blake2b(data, digest_size=16).digest()


def _hash(root: _Part) -> bytes:
    """Hash each part after those that it holds. One that leads back up the path counts as how far back it leads."""
    hashes: dict[int, bytes] = {}
    depths = {id(root): 0}
    path: list[tuple[_Part, Iterator[_Part], list[bytes]]] = [(root, iter(root), [])]
    while True:
        whole, parts, done = path[-1]
        for part in parts:
            if type(part) is bytes:
                done.append(part)
            elif (key := id(part)) in hashes:
                done.append(hashes[key])
            elif key in depths:
                done.append(b"^%d." % (len(path) - depths[key]))
            else:
                depths[key] = len(path)
                path.append((part, iter(part), []))
                break
        else:
            if done[0] == pickle.EMPTY_DICT:
                done[1:] = sorted(map(bytes.__add__, done[1::2], done[2::2]))
            elif done[0] in (pickle.EMPTY_SET, pickle.FROZENSET):
                done[1:] = sorted(done[1:])
            elif done[0] == _WITH_DEFAULT:
                done[2:] = sorted(
                    key + value for key, value in zip(done[3::2], done[4::2], strict=True) if value != done[2]
                )
            found = hashes[id(whole)] = _short(b"".join(done))
            del depths[id(path.pop()[0])]
            if not path:
                return found
            path[-1][2].append(found)
