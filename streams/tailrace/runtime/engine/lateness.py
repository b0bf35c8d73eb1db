"""What a user says of when labels arrive."""

import re
from dataclasses import dataclass
from typing import Self

from pydantic import TypeAdapter, ValidationError

from tailrace.core.errors import SettingsError
from tailrace.core.settings import Seconds

_LONGEST_DELAY = 1000 * 365 * 86_400


@dataclass(frozen=True)
class Lateness:
    """When labels arrive: at the time in `column`, after `milliseconds` or `rows`, or else as the file `path` says."""

    column: str | None = None
    milliseconds: int | None = None
    rows: int | None = None
    path: str | None = None

    @classmethod
    def of(cls, column: str | None, delay: str | None, path: str | None) -> Self | None:
        """Read `--label-time`, `--label-delay` and `--labels`, or raise `SettingsError`. None means none is given."""
        if column == "":
            raise SettingsError("--label-time: name a column")
        if delay is None:
            return None if column is None and path is None else cls(column, path=path)
        if column is not None:
            raise SettingsError("--label-time and --label-delay both say when labels arrive; give one of them")
        if rows := re.fullmatch(r"([0-9]{1,18}) *rows?", str(delay).strip()):
            return cls(rows=int(rows[1]), path=path)
        if re.fullmatch(r"[0-9]*[1-9][0-9]*", str(delay).strip()):
            raise SettingsError(
                f"--label-delay: give {delay} a unit, as in {delay}rows, {delay}s, {delay}h or {delay}d"
            )
        try:
            seconds = TypeAdapter(Seconds).validate_python(delay)
        except ValidationError:
            seconds = None
        if seconds is None or seconds > _LONGEST_DELAY:
            raise SettingsError(f"--label-delay: {delay!r} is no delay; write one such as 90s, 30m, 2h, 14d or 48rows")
        return cls(milliseconds=round(seconds * 1000), path=path)


def duration(milliseconds: int) -> str:
    """Round up to something that can be pasted into the settings.

    >>> duration(1), duration(5_400_000), duration(14 * 86_400_000)
    ('1s', '90m', '14d')
    """
    for unit, length in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)):
        if milliseconds >= 2 * length:
            return f"{-(-milliseconds // length)}{unit}"
    return f"{-(-milliseconds // 1000)}s"
