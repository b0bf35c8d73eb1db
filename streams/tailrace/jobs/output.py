"""Writes a job's folder, whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import msgspec
import numpy as np
import pandas as pd

from tailrace.formats.files.cells import inert
from tailrace.jobs.errors import JobError

RESULT = "result.json"
REPORT = "report.html"


class _Earlier(msgspec.Struct):
    job: str
    files: list[str]


def check_replaceable(out: Path) -> None:
    """Refuse a folder that cannot be made, or that holds anything but an earlier job's output."""
    above = next((folder for folder in out.parents if folder.exists()), out)
    if not above.is_dir():
        raise JobError(f"--out {out} cannot be made, since {above} is a file")
    if not os.access(above, os.W_OK):
        raise JobError(f"--out {out} cannot be made, since {above} may not be written")
    if not out.exists():
        return
    if not out.is_dir():
        raise JobError(f"--out {out} is a file; name a folder")
    if out == Path.cwd():
        raise JobError("--out is the current folder, which cannot be replaced; name a new one")
    try:
        ours = msgspec.json.decode((out / RESULT).read_bytes(), type=_Earlier).files
    except (OSError, msgspec.DecodeError):
        ours = []
    if others := sorted(path.name for path in out.iterdir() if path.name not in ours):
        raise JobError(f"--out {out} holds {others[0]!r}, which no job wrote; name a new or empty folder")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `out` if all goes well."""
    new, old = (out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}.{age}") for age in ("new", "old"))
    new.mkdir(parents=True)
    try:
        yield new
        check_replaceable(out)
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        for folder in (new, old):
            shutil.rmtree(folder, ignore_errors=True)


def write_file(path: Path, content: pd.DataFrame | Sequence[Mapping[str, Any]] | str) -> None:
    if isinstance(content, pd.DataFrame):
        write_csv(path, content)
    elif isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        path.write_bytes(b"".join(to_json(record) + b"\n" for record in content))


def write_csv(file: Path | TextIO, table: pd.DataFrame) -> None:
    table.map(_cell).rename(columns=_cell).to_csv(file, index=False, lineterminator="\r\n")


def _cell(value: Any) -> Any:
    """Make a value fit for a CSV file.

    >>> _cell("=1+1"), _cell("-1"), _cell(-1), _cell(["a", "b"])
    ("'=1+1", '-1', -1, '["a","b"]')
    """
    return to_json(value).decode() if isinstance(value, list | tuple | dict) else inert(value)


def to_json(value: Any) -> bytes:
    """Encode NumPy and pandas values too. NaN becomes null."""
    return msgspec.json.encode(value, enc_hook=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, pd.DataFrame):
        return value.rename(columns=str).to_dict("records")
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if value is pd.NA or value is pd.NaT:
        return None
    raise NotImplementedError(f"A result cannot hold {type(value).__name__}")
