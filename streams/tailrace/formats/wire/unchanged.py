"""The placeholder that Debezium sends for a long value which an update left as it was."""

from base64 import b64encode
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields

UNCHANGED = "__debezium_unavailable_value"
_AS_BYTES = b64encode(UNCHANGED.encode()).decode()
_AS_UUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
_Z, _W, _BRACKET = b"zW["
_TEXTS = (UNCHANGED, _AS_BYTES, f'{{"{UNCHANGED}":"{UNCHANGED}"}}')
PLACEHOLDERS = (*_TEXTS, [UNCHANGED], [_AS_BYTES], [_AS_UUID], list(UNCHANGED.encode()), {UNCHANGED: UNCHANGED})
"""As a column of each type has it: text, bytes, an hstore, arrays and a map."""


def may_hold_placeholder(document: bytes) -> bool:
    """Search some JSON much faster than its values could be compared. One rare byte is the quickest to look for."""
    return (
        (_Z in document and document.find(b"__debezium_un") >= 0)
        or (_W in document and document.find(b"X19kZWJleml1bV91") >= 0)
        or (_BRACKET in document and (document.find(b"[95,") >= 0 or document.find(b"b68a35a7-") >= 0))
    )


def fill(row: Fields, before: Any) -> None:
    """Give each placeholder its column's earlier value or, lacking that, make it `UNCHANGED`."""
    for name, value in row.items():
        earlier = before.get(name) if type(before) is dict else None
        if value in PLACEHOLDERS:
            row[name] = UNCHANGED if earlier in (None, "", [], *PLACEHOLDERS) else earlier
        elif type(value) is dict:
            fill(value, earlier)


def only_sent(fields: Fields) -> Fields:
    sent = ((name, value) for name, value in fields.items() if not is_unchanged(value))
    return {name: only_sent(value) if type(value) is dict else value for name, value in sent}


def is_unchanged(value: Any) -> bool:
    """`split` makes a list of it."""
    return value in (UNCHANGED, [UNCHANGED])


def not_sent(field: str) -> InvalidEvent:
    reason = "the update has a placeholder for this long, unchanged value; set REPLICA IDENTITY FULL on the table"
    return InvalidEvent(field, reason)
