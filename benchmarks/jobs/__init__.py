"""Each job on real data, through the command. A module named as its job lists `RUNS`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    label: str
    arguments: str
    """What follows `tailrace job NAME`, without `--out`. `{data}` is the data folder, and `{work}` an empty one."""
    prepare: Callable[[Path, Path], object] | None = None
    """Given those two folders, writes the files that have to be derived."""
    describe: Callable[[dict], str] | None = None
    """Picks further figures out of result.json."""
