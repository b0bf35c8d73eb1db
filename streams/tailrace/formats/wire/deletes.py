"""Finds out what a delete deletes, from its key and from what the database logged of the row."""

import reprlib
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema, to_id
from tailrace.core.inputs import Input
from tailrace.formats.mapping import Wanted, look_up, sources_of
from tailrace.formats.wire.unchanged import PLACEHOLDERS

KEY, HEADER, CHANGE = "$key", "$header", "$change"
DELETED = "__deleted"
"""Debezium's unwrap transform sets it to "true" in the row of a delete."""
_OPERATIONS = (f"{CHANGE}.op", DELETED, "__op")
_UNKNOWN = (None, "", *PLACEHOLDERS)


class Tombstone(msgspec.Struct, gc=False):
    """A record with no value, or a delete. `key` is the id of what goes, if there is one."""

    key: str | None
    fields: Fields | None = None
    """What else is known of it, under the kind's names."""
    moved: bool = False
    """The row still exists, but this input's `where` no longer keeps it."""


class Deletes:
    """`extras` are the values of `$key`, `$header` and `$change`. None is a delete that `where` leaves out."""

    def __init__(self, source: Input, schema: Schema) -> None:
        self._identity = schema.identity
        mapped = sources_of(source)
        self._sources = {name: mapped.get(name, [name]) for name in schema.fields}
        self._paths = self._sources.get(schema.identity or "", [])
        self._is_mapped = schema.identity in mapped
        self._changes = source.format == "debezium"
        # A delete is not left out for being one.
        self._where = [(path, Wanted(wanted)) for path, wanted in source.where.items() if path not in _OPERATIONS]

    def of_row(self, before: Fields | None, extras: Fields) -> Tombstone | None:
        key, connector = extras[KEY], look_up(extras, f"{CHANGE}.source.connector")
        keyed = self._columns(key, connector) | extras
        if self._identity is None or look_up(keyed, self._paths[0]) is not None:
            # The other columns may be zeros and defaults that stand in for what the database did not log.
            return self._tombstone(keyed, look_up(keyed, self._paths[0]) if self._paths else _sole(key))
        row = (before or {}) | keyed
        for path in self._paths:
            value = look_up(row, path)
            # Debezium makes up a 0 for a NOT NULL column that PostgreSQL did not log.
            made_up = value == 0 and connector in (None, "postgresql")
            # The row may have had a value under an earlier path, so a column of the key is no second choice.
            if value not in _UNKNOWN and not made_up and (path.startswith(KEY) or look_up(keyed, path) is None):
                return self._tombstone(row, value)
        if self._leaves_out(keyed):
            return None
        cure = "set REPLICA IDENTITY FULL on the table"
        if connector == "mongodb":
            cure = "turn on the collection's pre-images, which are MongoDB's REPLICA IDENTITY FULL"
        shown = f"{self._paths[0]} is {reprlib.repr(look_up(row, self._paths[0]))}"
        raise InvalidEvent(
            self._identity, f"is not in the deleted row ({shown}) or its key {reprlib.repr(key)}; {cure}"
        )

    def of_key(self, extras: Fields) -> Tombstone | None:
        """Read a record with no value."""
        key = extras[KEY]
        if self._identity is None:
            return self._tombstone(extras, _sole(key))
        keyed = self._columns(key, None) | extras
        for path in [self._paths[0], *(path for path in self._paths if path.startswith(KEY))]:
            if (value := look_up(keyed, path)) is not None:
                return self._tombstone(keyed, value)
        if self._changes:  # The delete before it has had its effect, or is a dead letter.
            return self._tombstone(keyed, None)
        if (value := keyed.get(self._paths[0].rpartition(".")[2])) is not None:  # A key is flat, unlike a value.
            return self._tombstone(keyed, value)
        if type(key) is not dict or (len(key) == 1 and not self._is_mapped):
            return self._tombstone(extras, _sole(key))
        if self._leaves_out(keyed):
            return None
        raise InvalidEvent(
            self._identity,
            f"is not in the tombstone's key {reprlib.repr(key)}. If a field of the key is the id, add it to `fields` "
            f"as in [{self._paths[0]}, $key.id]; otherwise send the deleted row, with REPLICA IDENTITY FULL",
        )

    def of_moved(self, before: Fields) -> Tombstone | None:
        """Read an update that takes a row out of `where`. `before` is under the kind's names."""
        if self._identity is None or before.get(self._identity) is None:
            return None
        return Tombstone(to_id(before[self._identity], self._identity), before, moved=True)

    def of_unlogged(self, row: Fields, extras: Fields) -> Tombstone | None:
        """Read an update outside `where` with no row before. Another row may have the id, unless it is the key."""
        key = self._columns(extras[KEY], look_up(extras, f"{CHANGE}.source.connector"))
        if self._identity is None or list(key) != self._paths[:1] or not self._leaves_out(row):
            return None
        return self.of_moved(self._known(row | extras))

    def _columns(self, key: Any, connector: str | None) -> Fields:
        """MongoDB's key calls a document's `_id` "id"."""
        if type(key) is not dict:
            return {}
        if key.keys() == {"id"} and (connector == "mongodb" or any(path.startswith("_id") for path in self._paths)):
            columns = {"_id": key["id"]}
            # The key has lost the tags of extended JSON, which a path may spell out.
            return columns | {path: look_up(columns, path.partition(".$")[0]) for path in self._paths if ".$" in path}
        return key

    def _leaves_out(self, row: Fields) -> bool:
        return any(
            (value := look_up(row, path)) not in _UNKNOWN and not kept.holds(value) for path, kept in self._where
        )

    def _tombstone(self, row: Fields, identity: Any) -> Tombstone | None:
        if self._leaves_out(row):
            return None
        if self._identity is None:
            return Tombstone(identity)
        return Tombstone(None if identity is None else to_id(identity, self._identity), self._known(row))

    def _known(self, row: Fields) -> Fields:
        """A later path may only seem to be the first that has a value."""
        return {
            name: value for name, paths in self._sources.items() if (value := look_up(row, paths[0])) not in _UNKNOWN
        }


def _sole(key: Any) -> str | None:
    """Return the id that a key is, or that its only field holds."""
    try:
        return to_id(next(iter(key.values())) if type(key) is dict and len(key) == 1 else key, KEY)
    except InvalidEvent:
        return None
