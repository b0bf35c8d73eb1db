"""Decodes the decimals and times that a schema from Kafka Connect declares, and MongoDB's extended JSON."""

import math
import uuid
from base64 import b64decode
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from tailrace.core.fields import wrong_type
from tailrace.formats.wire.unchanged import PLACEHOLDERS

Convert = Callable[[Any], Any]
"""It may change its argument. It leaves alone what is not as declared, since a converter may have decoded that."""

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
_EPOCH = datetime(1970, 1, 1)
_LONGEST_DECIMAL = 512  # In bytes. PostgreSQL's widest declared precision, 1,000 digits, takes 416.


def decimal(unscaled: bytes, scale: int) -> int | float:
    """Read a Java BigDecimal. A whole number stays exact, because it may be an id.

    >>> decimal(b"\\x0b\\xbc", 2), decimal(b"\\xff", 0)
    (30.04, -1)
    """
    if len(unscaled) > _LONGEST_DECIMAL:
        raise ValueError("the decimal is too long")
    whole = int.from_bytes(unscaled, signed=True)
    if not math.isfinite(number := float(f"{whole}e{-scale}")):
        raise ValueError("the decimal is too large")
    return number if scale else whole


def _decimal(scale: Any, value: Any) -> Any:
    return decimal(b64decode(value, validate=True), int(scale)) if type(value) is str else value


def _variable_decimal(value: Any) -> Any:
    return _decimal(value["scale"], value["value"]) if type(value) is dict else value


def iso_time(nanoseconds_each: int, part: slice, count: Any) -> Any:
    """Write a count since 1970 as ISO 8601. PostgreSQL's infinite times come as counts past any year."""
    if type(count) is not int:
        return count
    try:
        return f"{(_EPOCH + timedelta(0, 0, count * nanoseconds_each // 1000)).isoformat()}Z"[part]
    except OverflowError:
        return "infinity" if count > 0 else "-infinity"


MOMENT, _DATE, _CLOCK = slice(None), slice(10), slice(11, -1)
_DAY, _MILLISECOND = 86_400 * 10**9, 10**6
_TIMES = {
    f"{_DEBEZIUM}Date": partial(iso_time, _DAY, _DATE),
    f"{_DEBEZIUM}Timestamp": partial(iso_time, _MILLISECOND, MOMENT),
    f"{_DEBEZIUM}MicroTimestamp": partial(iso_time, 1000, MOMENT),
    f"{_DEBEZIUM}NanoTimestamp": partial(iso_time, 1, MOMENT),
    f"{_DEBEZIUM}Time": partial(iso_time, _MILLISECOND, _CLOCK),
    f"{_DEBEZIUM}MicroTime": partial(iso_time, 1000, _CLOCK),
    f"{_DEBEZIUM}NanoTime": partial(iso_time, 1, _CLOCK),
}
_TIMES |= {_CONNECT + name: _TIMES[_DEBEZIUM + name] for name in ("Date", "Timestamp", "Time")}
_EXTENDED: dict[str, Convert] = {
    "$oid": str,
    "$uuid": str,
    "$numberInt": int,
    "$numberLong": int,
    "$numberDouble": lambda text: number if math.isfinite(number := float(text)) else None,
    "$numberDecimal": lambda text: number if math.isfinite(number := float(text)) else None,
}


class LogicalTypes:
    """`counted` says whether the times under a name stay counts. `spelled` names those whose tags a path reads."""

    def __init__(self, counted: Callable[[str], bool], spelled: Collection[str] = ()) -> None:
        self._counted, self._spelled = counted, spelled

    def declared_by(self, schema: Any) -> Convert | None:
        """Take a schema as Connect writes it: its own, Avro or JSON Schema. None means that nothing needs decoding."""
        try:
            return self._plan(schema, "", {})
        except (TypeError, AttributeError, KeyError):  # Someone else's schema, which declares none of these types.
            return None

    def _plan(self, schema: Any, field: str, records: dict[str, Convert | None]) -> Convert | None:
        if type(schema) is str:  # Avro defines a record once, and then names it.
            return records.get(schema.rpartition(".")[2])
        if type(schema) is list:
            return next(filter(None, [self._plan(branch, field, records) for branch in schema]), None)
        if type(schema) is not dict:
            return None
        name = schema.get("connect.name") or schema.get("name") or schema.get("title")
        if name == f"{_DEBEZIUM}IsoDate":
            return lambda date: date.removesuffix("Z") if type(date) is str else date
        if name in _TIMES:
            return None if self._counted(field) else _TIMES[name]
        if name == f"{_CONNECT}Decimal":
            return partial(_decimal, (schema.get("parameters") or schema.get("connect.parameters") or {}).get("scale"))
        if "items" in schema or "values" in schema:
            convert = self._plan(schema.get("items") or schema.get("values"), field, records)
            return convert and partial(_each, convert)
        members = schema.get("properties") or dict(map(_member, schema.get("fields") or ()))
        if not members:
            return self._plan(schema.get("oneOf"), field, records)
        plans = [(key, plan) for key, member in members.items() if (plan := self._plan(member, key, records))]
        convert = partial(_members, plans) if plans else None
        if name == "io.debezium.data.VariableScaleDecimal":
            convert = _variable_decimal
        records[str(schema.get("name")).rpartition(".")[2]] = convert
        return convert

    def extended(self, value: Any, field: str = "") -> Any:
        """Replace MongoDB's tagged values with plain ones.

        >>> LogicalTypes(lambda name: False).extended({"_id": {"$oid": "a1"}, "at": [{"$date": {"$numberLong": "0"}}]})
        {'_id': 'a1', 'at': ['1970-01-01T00:00:00Z']}
        """
        if type(value) is list:
            return [self.extended(item, field) for item in value]
        if type(value) is not dict:
            return value
        tag = next(iter(value), "")
        if not tag.startswith("$"):
            return {name: self.extended(member, name) for name, member in value.items()}
        if field in self._spelled:
            return value
        try:
            if tag == "$date":
                count = self.extended(value[tag], field)
                return count if self._counted(field) else iso_time(_MILLISECOND, MOMENT, count)
            if tag == "$binary":
                return _binary(value[tag], value.get("$type"))
            return _EXTENDED[tag](value[tag]) if tag in _EXTENDED else value
        except (ValueError, TypeError, KeyError, OverflowError):
            raise wrong_type(value, field[:100], "MongoDB's extended JSON") from None


def _binary(data: Any, subtype: Any) -> Any:
    if type(data) is dict:
        data, subtype = data["base64"], data["subType"]
    return str(uuid.UUID(bytes=b64decode(data))) if subtype in ("04", "4") else data


def _member(field: dict[str, Any]) -> tuple[str, Any]:
    """Connect adds a field's name to its schema, and Avro has the two side by side."""
    return (field["field"], field) if "field" in field else (field["name"], field["type"])


def _each(convert: Convert, value: Any) -> Any:
    if type(value) is dict:
        return {key: convert(item) for key, item in value.items()}
    return list(map(convert, value)) if type(value) is list else value


def _members(plans: list[tuple[str, Convert]], value: Any) -> Any:
    for name, convert in plans if type(value) is dict else ():
        if (member := value.get(name)) is not None and member not in PLACEHOLDERS:
            try:
                value[name] = convert(member)
            except (ValueError, TypeError, KeyError, OverflowError):
                raise wrong_type(member, name[:100], "a finite decimal, as its schema declares") from None
    return value
