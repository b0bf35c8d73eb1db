"""What a job's module defines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from tailrace.jobs.context import Context
from tailrace.jobs.options import JobOptions
from tailrace.jobs.result import Result

__all__ = ["Job"]

_Options = TypeVar("_Options", bound=JobOptions)


@dataclass(frozen=True)
class Job(Generic[_Options]):
    options: type[_Options]
    """Its docstring opens `--help`, and says what the input holds and how large it may be."""
    run: Callable[[Context, _Options], Result]
    example: str
    """What follows `tailrace job NAME` in an example, without `--out`."""
    method: str
    """The method and its source, by author, title and year."""
