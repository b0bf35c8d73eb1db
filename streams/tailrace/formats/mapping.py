"""Applies `where`, `fields` and `split` to a decoded object."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import FieldMapping

TIME = "time"
_BOOLEAN_WORDS = {True: ("true", "yes", "on", "t", "y", "1"), False: ("false", "no", "off", "f", "n", "0")}


class Parsed(msgspec.Struct, gc=False):
    """An event under its kind's names, and its time in Unix milliseconds if it gave one."""

    fields: Fields
    time: int | None


def sources_of(mapping: FieldMapping) -> dict[str, list[str]]:
    """List the paths that each mapped field may come from."""
    return {name: [paths] if isinstance(paths, str) else paths for name, paths in mapping.fields.items()}


def paths_of(mapping: FieldMapping) -> list[str]:
    """List every path that a mapping reads."""
    return [*(path for paths in sources_of(mapping).values() for path in paths), *mapping.where]


def separator_of(mapping: FieldMapping, field: str) -> str | None:
    return mapping.split.get(field) if isinstance(mapping.split, dict) else mapping.split


def split_text(text: str, separator: str) -> list[str]:
    """Split a list that was written as one text.

    >>> split_text("graphs; trees;", ";")
    ['graphs', 'trees']
    """
    return [item for part in (text.split(separator) if separator else [text]) if (item := part.strip())]


def look_up(value: Any, path: str) -> Any:
    """Follow a dotted path, giving None where it ends early. A name with dots in it is tried first.

    >>> paper = {"authors": [{"name": "Ada"}, {"name": "Alan"}]}
    >>> look_up(paper, "authors.name"), look_up(paper, "authors.0.name")
    (['Ada', 'Alan'], 'Ada')
    """
    step, dot, rest = path.partition(".")
    if type(value) is dict:
        if path in value:
            return value[path]
        return look_up(value.get(step), rest) if dot else None
    if type(value) is not list:
        return None
    if not step.isdecimal():
        return [found for item in value if (found := look_up(item, path)) is not None]
    item = value[int(step)] if int(step) < len(value) else None
    return look_up(item, rest) if dot else item


def _remove(value: Any, path: str) -> None:
    """Take a path out, and with it each object that it leaves empty."""
    if type(value) is not dict:
        return
    step, dot, rest = path.partition(".")
    if path in value:
        del value[path]
    elif dot and step in value:
        _remove(value[step], rest)
        if value[step] == {}:
            del value[step]


class Wanted:
    """The values that `where` keeps for one path. As with ids, 5, 5.0 and "5" are the same.

    >>> [Wanted([4, 5]).holds(rating) for rating in (5, "4.0", 3, None)]
    [True, True, False, False]
    """

    def __init__(self, wanted: object) -> None:
        values: list[Any] = wanted if isinstance(wanted, list) else [wanted]
        self._missing = None in values
        self._texts = {value for value in values if type(value) is str}
        self._numbers = {value for value in values if type(value) in (int, float)}
        self._words = {word for value in values if type(value) is bool for word in _BOOLEAN_WORDS[value]}

    def holds(self, value: object) -> bool:
        if value is None or value == "":
            return self._missing or "" in self._texts
        if isinstance(value, str):
            if value in self._texts or (self._words and value.lower() in self._words):
                return True
            return bool(self._numbers) and _as_number(value) in self._numbers
        if isinstance(value, list):
            return any(map(self.holds, value))
        if isinstance(value, bool):
            return str(value).lower() in self._words | self._texts
        if isinstance(value, int | float):
            text = str(value).removesuffix(".0")
            return value in self._numbers or text in self._texts or text in self._words
        return False


def _as_number(text: str) -> float | None:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return None


def not_found(field: str, paths: Iterable[str]) -> InvalidEvent:
    return InvalidEvent(field, f"is missing (looked in {', '.join(paths)})")


class Mapper:
    """Turns someone else's object into an event. `read_time` reads the value of its `time`."""

    def __init__(self, mapping: FieldMapping, schema: Schema, read_time: Callable[[Any], int]) -> None:
        self._read_time = read_time
        self._where = [(path, Wanted(wanted)) for path, wanted in mapping.where.items()]
        self._sources = list(sources_of(mapping).items())
        self._required = {name for name, spec in schema.fields.items() if spec.required}
        # A field that is mapped comes from its sources alone, never from a stranger of the same name.
        self._used = list(dict.fromkeys([*(path for _, paths in self._sources for path in paths), *mapping.fields]))
        lists = (name for name, spec in schema.fields.items() if spec.type == "list")
        self._splits = [(name, mark) for name in lists if (mark := separator_of(mapping, name)) is not None]
        self._plain = not (self._where or self._sources or self._splits)

    def apply(self, fields: Fields) -> Parsed | None:
        """Map `fields`, which is changed in place. None means that `where` leaves it out."""
        if not self._plain:
            if self._where and not self.keeps(fields):
                return None
            self._rename(fields)
            for name, separator in self._splits:
                if type(text := fields.get(name)) is str:
                    fields[name] = split_text(text, separator)
        time = fields.pop(TIME, None)
        return Parsed(fields, None if time is None or time == "" else self._read_time(time))

    def keeps(self, fields: Fields) -> bool:
        return all(wanted.holds(look_up(fields, path)) for path, wanted in self._where)

    def _rename(self, fields: Fields) -> None:
        found = {}
        for name, paths in self._sources:
            for path in paths:
                value = look_up(fields, path) if "." in path else fields.get(path)
                if value is not None and value != "" and value != []:
                    found[name] = value
                    break
            else:
                if value is not None:
                    found[name] = value
                elif name in self._required:
                    raise not_found(name, paths)
        for path in self._used:
            if "." in path:
                _remove(fields, path)
            else:
                fields.pop(path, None)
        fields.update(found)
