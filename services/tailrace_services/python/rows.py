"""Writes a data frame's rows, or other Python values, as JSON."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent

Rows = Iterable[Any]
"""Mappings of names to values, or a data frame of pandas or Polars."""


def _plain(value: Any) -> Any:
    """The encoder calls this only for a type that it does not know. It writes NaN as null by itself."""
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.Interval | pandas.Period):
        return str(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "dtype") and value.dtype.kind == "M":
        return value.astype("datetime64[us]").tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode


def is_series(value: object) -> bool:
    """One row of a frame."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series)


def lines_of(rows: Rows | Mapping[str, Any]) -> Iterator[bytes]:
    for number, row in enumerate(_mappings(rows), 1):
        try:
            if not isinstance(row, Mapping) and not is_series(row):
                raise TypeError(f"expected a mapping of names to values, got a {type(row).__name__}")
            yield encode(row if type(row) is dict else dict(row.items())) + b"\n"
        except (TypeError, ValueError) as error:
            raise InvalidEvent(None, f"row {number}: {error}") from None


def _mappings(rows: Any) -> Any:
    if isinstance(rows, Mapping) or is_series(rows):
        return [rows]
    if hasattr(rows, "iter_rows"):
        return rows.iter_rows(named=True)
    if not hasattr(rows, "itertuples"):
        return rows
    # An index with a name, such as the time of a series, is a column like any other.
    frame = rows.reset_index([name for name in rows.index.names if name is not None and name not in rows.columns])
    names = [str(name) for name in frame.columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidEvent(repeated[0], "two columns have this name")
    return (dict(zip(names, values, strict=True)) for values in frame.itertuples(index=False, name=None))
