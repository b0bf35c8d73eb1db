"""Keeps an interactive job's progress between runs."""

from pathlib import Path
from typing import Any

import msgspec

from tailrace.jobs.errors import JobError


class _Stored(msgspec.Struct):
    of: str
    state: Any


class Checkpoint:
    """Plain data in a file beside the output folder. `of` identifies the job and the input that it belongs to."""

    def __init__(self, path: Path, of: str) -> None:
        self.path = path
        self._of = of

    def load(self) -> Any:
        """Return what was last saved, or None."""
        if not self.path.exists():
            return None
        try:
            stored = msgspec.json.decode(self.path.read_bytes(), type=_Stored)
        except msgspec.DecodeError as error:
            raise JobError(f"{self.path} is damaged ({error}); mend it, or delete it to start again") from None
        if stored.of != self._of:
            raise JobError(f"{self.path} belongs to another job or input; delete it, or choose another --out")
        return stored.state

    def save(self, state: Any) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(_Stored(self._of, state)))
        partial.replace(self.path)
