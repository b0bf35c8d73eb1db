"""What a running job is given."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from tailrace.core.limits import Limits
from tailrace.jobs.checkpoint import Checkpoint
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.files import describe_file, read_file
from tailrace.jobs.options import InputOptions
from tailrace.jobs.source import Source, Terminal
from tailrace.jobs.topics import read_stream
from tailrace.offline.parallel import in_parallel
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings

__all__ = ["Context", "Terminal"]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")


class Context(Source):
    """INPUT is read when `data` is first used."""

    def __init__(
        self, job: str, input: str, out: Path, reading: InputOptions, settings: Settings | None, terminal: Terminal
    ) -> None:
        super().__init__(input, reading, terminal)
        self.settings = settings
        self._job = job
        self._out = out

    @property
    def _is_stream(self) -> bool:
        """A file comes first, but a folder of the same name, such as an earlier output, does not."""
        path = Path(self.input)
        return bool(_TOPIC.fullmatch(self.input)) and self.input != "-" and (path.is_dir() or not path.exists())

    @property
    def pipeline(self) -> Pipeline | None:
        """The pipeline that INPUT names."""
        return self.settings.pipelines.get(self.input) if self.settings is not None and self._is_stream else None

    @cached_property
    def data(self) -> Data:
        return self.typed(self._read_input())

    def typed(self, data: Data) -> Data:
        """Apply `--as-text`."""
        return replace(data, as_text=data.select(self.reading.as_text))

    def _read_input(self) -> Data:
        if self.settings is not None and self._is_stream:
            return read_stream(self, self.settings)
        if self._is_stream:
            raise JobError(f"There is no file {self.input!r}. To read a pipeline or a topic, name the settings with -c")
        if (self.reading.since, self.reading.until, self.reading.offsets) != (None, None, []):
            raise JobError(f"--since, --until and --offsets are for topics and pipelines, and {self.input} is a file")
        return self.read(self.input)

    def read(self, path: Path | str) -> Data:
        """Read a further file, as INPUT is read."""
        limits = Limits() if self.settings is None else self.settings.node.limits
        with self.terminal.progress("Reading", None):
            data = read_file(str(path), self.reading, limits, self.warn)
        self.sources.append(describe_file(str(path)) | {"rows": len(data)})
        return replace(data, as_text=self.data.as_text if "data" in vars(self) else ())

    def steps(self, items: Collection[_Item], description: str) -> Iterator[_Item]:
        """Go through `items` under a progress bar."""
        with self.terminal.progress(description, len(items)) as show:
            for done, item in enumerate(items, 1):
                yield item
                show(done)

    def map(self, function: Callable[[_Item], _Result], items: Collection[_Item], description: str) -> list[_Result]:
        """Apply `function` to each item on the run's workers, under a progress bar. Both must be picklable."""
        results = zip(self.steps(items, description), in_parallel(function, items), strict=True)
        return [result for _, result in results]

    @cached_property
    def checkpoint(self) -> Checkpoint:
        content = hashlib.sha256(msgspec.json.encode(self.data.raw)).hexdigest()
        return Checkpoint(self._out.with_name(f"{self._out.name}.checkpoint.json"), f"{self._job} {content}")
