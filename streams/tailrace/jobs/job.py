"""What a job's module defines."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tailrace.jobs.options import JobOptions

if TYPE_CHECKING:
    from tailrace.jobs.context import Context
    from tailrace.jobs.result import Result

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


def run_of(package: str) -> Callable[["Context", Any], "Result"]:
    """Stand for `run` in a package's run.py, which is imported on use so that `--help` is quick."""
    return lambda context, options: importlib.import_module(f"{package}.run").run(context, options)
