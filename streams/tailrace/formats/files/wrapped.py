"""Rows under a key of a JSON document, as an API answers."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from pydantic_core import from_json

from tailrace.core.limits import Limits
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.json_files import Documents, Scanner, scan
from tailrace.formats.files.sources import Lines, Source, take

_DEEPEST = 4


def find_rows(source: Source, lines: Lines, limits: Limits, expected: Collection[str]) -> tuple[str | None, Lines]:
    """Say where the rows are, if the file is one object that only wraps them, and give the lines back.

    It does if the objects in one of its lists have more of the `expected` names than it has. With no such name,
    the list must have at least as many objects as the document has keys.
    """
    head = list(islice(lines, 1))
    if not head or not head[0][1].lstrip().startswith("{"):
        return None, chain(head, lines)
    if not head[0][1].rstrip().endswith("}"):
        head += take(lines, limits.event_bytes - len(head[0][1]))
    text = "".join(line for _, line in head).lstrip()
    names = {fold(name.partition(".")[0]) for name in expected}
    scores: dict[str, int] = {}
    with suppress(ValueError):
        document = from_json(text, allow_partial=True)
        own = len(names.intersection(map(fold, document)))
        for path, rows in _lists(document, _DEEPEST):
            score = len(names.intersection(map(fold, rows[0])))
            scores |= {path: score} if score > own or (not own and len(rows) >= max(2, len(document))) else {}
    if scores:
        with suppress(ValueError, RecursionError):  # The document goes on past the text.
            rest = text[scan(text)[1] :]
            head += (more := list(islice((each for each in lines if not each[1].isspace()), 1)))
            scores = {} if more or rest.strip() else scores
    best = [path for path, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise source.error(f"the rows could be under {best[0]!r} or {best[1]!r}; say which, as in `rows: {best[0]}`")
    if best:
        source.warnings.append(f"{source.name}: the rows are taken from under {best[0]!r}; `rows` overrides this")
    return next(iter(best), None), chain(head, lines)


def _lists(document: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if type(value) is list and value and type(value[0]) is dict:
            yield key, value
        elif type(value) is dict and depth > 1:
            yield from ((f"{key}.{path}", rows) for path, rows in _lists(value, depth - 1))


def read_rows(source: Source, lines: Lines, limits: Limits, path: str) -> Documents:
    """Yield the items of the list at `path`, in one document or in each of a series or an array of them."""
    head = list(islice(lines, 1))
    scanner = Scanner(source, chain(head, lines), limits, head[0][0] if head else 1)
    keys: dict[str, None] = {}
    lists = 0

    def walk(rest: str) -> Documents:
        nonlocal lists
        if not rest and scanner.peek() == "[":
            lists += 1
            yield from (scanner.value() for _ in scanner.within("]"))
        elif rest and scanner.peek() == "{":
            for _ in scanner.within("}"):
                key = _key(scanner)
                keys.update({key[:40]: None} if len(keys) < 20 else {})
                yield from walk(rest[len(key) + 1 :]) if f"{rest}.".startswith(f"{key}.") else _skip(scanner)
        else:
            _skip(scanner)

    while scanner.peek():
        for _ in scanner.within("]") if scanner.peek() == "[" else [None]:
            yield from walk(path)
    if head and not lists:
        raise source.error(f"there is no list at {path!r}, which `rows` names. The keys are: {', '.join(keys)}")


def _key(scanner: Scanner) -> str:
    if scanner.peek() != '"':
        raise scanner.fault("expected a key in quotes")
    key = scanner.value()[1]
    if not scanner.take(":"):
        raise scanner.fault("expected a colon")
    return str(json.loads(key, strict=False))


def _skip(scanner: Scanner) -> tuple[()]:
    """Pass over a value. A list beside the rows may be as long as they are."""
    for _ in scanner.within("]") if scanner.peek() == "[" else [None]:
        scanner.value()
    return ()
