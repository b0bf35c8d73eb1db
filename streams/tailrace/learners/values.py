"""Feature values as NumPy and pandas hand them over."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

_PLAIN = frozenset({float, int, str, bool, type(None)})


def plain_features(x: dict[Any, Any]) -> dict[Any, Any]:
    """Leave out `NA` and `NaT`, and unwrap NumPy's scalars. Moments stay, for models that take them apart."""
    if _PLAIN.issuperset(map(type, x.values())):
        return x
    return {name: _unwrapped(value) for name, value in x.items() if value is None or plain_value(value) is not None}


def plain_target(y: Any) -> Any:
    if type(y) not in _PLAIN and plain_value(y) is None:
        raise ValueError(f"the target is missing: it is {y!r}")
    return _unwrapped(y)


def _unwrapped(value: Any) -> Any:
    return plain_value(value) if isinstance(value, np.generic) else value


def plain_value(value: Any) -> Any:
    """Return a value of Python's own. `NA` and `NaT` become None, and a moment or a duration becomes seconds.

    A moment with no zone is taken to be in UTC.

    >>> [plain_value(each) for each in (np.float32(0.5), np.True_, np.datetime64("NaT"), date(1970, 1, 2))]
    [0.5, True, None, 86400.0]
    """
    if type(value) in _PLAIN:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC).timestamp()
    return value
