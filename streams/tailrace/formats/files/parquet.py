"""Parquet, read in batches by PyArrow."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tailrace.core.limits import MIB
from tailrace.formats.documents import encode
from tailrace.formats.files.sources import Source

_BATCH_CELLS = 20_000


def read_parquet(source: Source) -> tuple[list[str], Iterator[tuple[int, bytes]]]:
    """Return the columns, and each row as JSON with its number."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise source.error("Parquet needs an extra: pip install 'tailrace[parquet]'") from None
    try:
        file = pyarrow.parquet.ParquetFile(source.seekable(), buffer_size=MIB, pre_buffer=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise source.error(f"not valid Parquet: {error}") from None
    # pandas stores an unnamed index as a column.
    columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    return columns, _rows(source, file, columns)


def _rows(source: Source, file: Any, columns: list[str]) -> Iterator[tuple[int, bytes]]:
    import pyarrow

    number = 0
    try:
        for batch in file.iter_batches(min(1000, 1 + _BATCH_CELLS // max(1, len(columns))), use_threads=False):
            for values in zip(*(_to_python(batch.column(name)) for name in columns), strict=True):
                number += 1
                yield number, encode(dict(zip(columns, values, strict=True)))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, TypeError, KeyError) as error:
        raise source.error(f"the Parquet data after row {number} cannot be read: {error}") from None


def _to_python(column: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        # The values are in UTC, and Python's times have no nanoseconds.
        column = column.cast(pyarrow.timestamp("us"), safe=False)
    elif pyarrow.types.is_binary(column.type):
        with suppress(pyarrow.ArrowInvalid):  # Some writers do not mark text as such.
            column = column.cast(pyarrow.string())
    return column.to_pylist()
