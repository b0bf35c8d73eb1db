"""What a job's module defines."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tailrace.jobs.options import JobOptions

if TYPE_CHECKING:
    import pandas as pd

    from tailrace.jobs.context import Context
    from tailrace.jobs.result import Result
    from tailrace.offline.saved import SavedModel

__all__ = ["Job", "run_of"]

_Options = TypeVar("_Options", bound=JobOptions)


@dataclass(frozen=True)
class Job(Generic[_Options]):
    options: type[_Options]
    """Its docstring opens `--help`, and says what the input holds and how large it may be."""
    run: Callable[["Context", _Options], "Result"]
    example: str
    """What follows `tailrace job NAME` in an example, without `--out`."""
    method: str
    """The method and its source, by author, title and year."""
    apply: Callable[["Context", _Options, "SavedModel"], "pd.DataFrame"] | None = None
    """Scores new input, if the job's model takes something other than a row."""


def run_of(package: str, function: str = "run") -> Callable[..., Any]:
    """Stand for a function in a package's run.py, which is imported on use so that `--help` is quick."""
    return lambda *arguments: getattr(importlib.import_module(f"{package}.run"), function)(*arguments)
