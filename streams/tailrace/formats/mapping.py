"""Applies `where`, `fields` and `split` to a decoded object."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from unicodedata import normalize

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.formats.each import list_on, spread

TIME = "time"
NAMES = "names"
"""The value of `split` for people's names, whose initials may follow a comma."""
_BETWEEN_NAMES = re.compile(r"(,? (?:and|&) |, ?)")
_INITIALS = re.compile(r"(?:[ -]?[^\W\d_]\.|-[^\W\d_])+|[^\W\da-z_]{1,3}|(?:Jr|Sr|II|III|IV)\.?")
_Result = TypeVar("_Result")
_BOOLEAN_WORDS = {True: ("true", "yes", "on", "t", "y", "1"), False: ("false", "no", "off", "f", "n", "0")}


class Parsed(msgspec.Struct, gc=False):
    """An event under its kind's names, and its time in Unix milliseconds if it gave one."""

    fields: Fields
    time: int | None


class Several(InvalidEvent):
    """Raised for a record that is several events. Each part has its own document, and what came of that."""

    def __init__(self, path: str, parts: list[tuple[bytes, Parsed | InvalidEvent | None]]) -> None:
        super().__init__(path, "is a list of several events, but only one can be taken here")
        self.parts = parts
        self.before: list[Parsed] = []
        """For an update of a row, the events that it gave before."""

    def events(self) -> list[Parsed]:
        return [part for _, part in self.parts if isinstance(part, Parsed)]


def outcome(read: Callable[[Any], _Result], given: Any) -> _Result | InvalidEvent:
    try:
        return read(given)
    except InvalidEvent as error:
        return error


def sources_of(mapping: FieldMapping) -> dict[str, list[str]]:
    """List the paths that each mapped field may come from."""
    return {name: [paths] if isinstance(paths, str) else paths for name, paths in mapping.fields.items()}


def paths_of(mapping: FieldMapping) -> list[str]:
    """List every path that a mapping reads."""
    return [
        *(path for paths in sources_of(mapping).values() for path in paths),
        *mapping.where,
        *filter(None, [mapping.each]),
    ]


def separator_of(mapping: FieldMapping, field: str) -> str | None:
    return mapping.split.get(field) if isinstance(mapping.split, dict) else mapping.split


def each_separator(mapping: FieldMapping) -> str | None:
    """By field, `split` may name the list of `each`, or a field that is mapped to it."""
    names = [mapping.each or "", *(name for name, paths in sources_of(mapping).items() if mapping.each in paths)]
    return next((mark for name in names if (mark := separator_of(mapping, name)) is not None), None)


def as_list(text: str, separator: str | None) -> list[Any] | None:
    """Read a list that was written as text, as a database's JSON column is."""
    with suppress(msgspec.DecodeError, RecursionError):
        if type(value := msgspec.json.decode(text)) in (list, dict):
            return value if type(value) is list else [value]
    return split_text(text, separator) if separator else None


def split_text(text: str, separator: str) -> list[str]:
    """Split a list that was written as one text.

    >>> split_text("graphs; trees;", ";")
    ['graphs', 'trees']
    >>> split_text("Alder, J., Birch, M.K., Jr. and Ada Byron", NAMES)
    ['Alder, J.', 'Birch, M.K., Jr.', 'Ada Byron']
    """
    parts = _names(text) if separator == NAMES else text.split(separator) if separator else [text]
    return [item for part in parts if (item := part.strip())]


def _names(text: str) -> list[str]:
    if ";" in text:
        return text.split(";")
    first, *rest = _BETWEEN_NAMES.split(text)
    names = [[first]]
    for mark, part in zip(rest[::2], rest[1::2], strict=True):
        if mark.strip() == "," and is_initials(part) and ("." in part or not is_initials(names[-1][0])):
            names[-1] += mark, part
        else:
            names.append([part])
    return list(map("".join, names))


def is_initials(text: str) -> bool:
    """Tell what can only be the end of a name, such as "M.K.", "J.-P.", "MK" or "Jr."."""
    return text != text.lower() and _INITIALS.fullmatch(text.strip()) is not None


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
        texts = {value for value in values if type(value) is str}
        self._texts = texts | {normalize(form, text) for text in texts for form in ("NFC", "NFD")}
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


def not_found(field: str, paths: Sequence[str], keys: Iterable[str] = ()) -> InvalidEvent:
    alike = (key for key in keys for path in paths if key != path and key.casefold() == path.casefold())
    hint = next((f"; the record has {key!r}, and `fields` heeds case" for key in alike), "")
    return InvalidEvent(field, f"is missing (looked in {', '.join(paths)}){hint}")


class Mapper:
    """Turns someone else's object into an event. `read_time` reads the value of its `time`."""

    def __init__(
        self, mapping: FieldMapping, schema: Schema, read_time: Callable[[Any], int], limits: Limits | None = None
    ) -> None:
        self._read_time, self._limits = read_time, limits or Limits()
        self._each, self._spread, self._spread_unless = mapping.each, schema.spread, schema.spread_unless
        self._as_list = partial(as_list, separator=each_separator(mapping))
        self._where = [(path, Wanted(wanted)) for path, wanted in mapping.where.items()]
        self._sources = list(sources_of(mapping).items())
        self._required = {name for name, spec in schema.fields.items() if spec.required}
        # A field that is mapped comes from its sources alone, never from a stranger of the same name.
        self._used = list(dict.fromkeys([*(path for _, paths in self._sources for path in paths), *mapping.fields]))
        lists = (name for name, spec in schema.fields.items() if spec.type == "list")
        self._splits = [(name, mark) for name in lists if (mark := separator_of(mapping, name)) is not None]
        self._plain = not (self._where or self._sources or self._splits or self._each)

    def apply(self, fields: Fields, is_part: bool = False) -> Parsed | None:
        """Map `fields`, which is changed in place. None means that `where` leaves it out. It may raise `Several`."""
        if not self._plain:
            if self._each and not is_part and list_on(fields, self._each, self._as_list):
                raise self._several(fields, self._each)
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

    def _several(self, fields: Fields, path: str) -> Several:
        """A record whose list is empty is no event, unless it is a whole one without the list."""
        holder, key = list_on(fields, path) or (fields, path)
        if empty := not holder[key]:
            holder[key] = [None]
        read = partial(self.apply, is_part=True)
        parts = [(each, outcome(read, msgspec.json.decode(each))) for each in spread(fields, path, self._limits)]
        return Several(path, [] if empty and self._lacks_fields(parts[0][1]) else parts)

    def _lacks_fields(self, event: Parsed | InvalidEvent | None) -> bool:
        if isinstance(event, Parsed):
            return not self._required or any(event.fields.get(name) is None for name in self._required)
        return event is None or event.field in self._required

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
                    raise not_found(name, paths, fields)
        if type(found.get(self._spread or "")) is list and (listed := self._listed(fields, found)):
            raise self._several(fields, listed)
        for path in self._used:
            if "." in path:
                _remove(fields, path)
            else:
                fields.pop(path, None)
        fields.update(found)

    def _listed(self, fields: Fields, found: Fields) -> str | None:
        """Give the path of the list that stands where one value should, unless `each` has said what to spread."""
        other, values = self._spread_unless
        if self._each or found.get(other, fields.get(other)) in values:
            return None
        paths = next(paths for name, paths in self._sources if name == self._spread)
        return next(
            (path for path in paths if look_up(fields, path) == found[self._spread or ""] and list_on(fields, path)),
            None,
        )
