"""How a job refuses."""

from tailrace.core.errors import TailraceError

__all__ = ["JobError", "Stopped", "at_most"]


class JobError(TailraceError):
    """The input or the options do not suit the job. The message names the cause."""


class Stopped(TailraceError):
    """The user stopped an interactive job. Its checkpoint is kept, and nothing else is written."""


def at_most(count: int, limit: int, what: str, advice: str) -> None:
    """Refuse a size that a method cannot handle.

    >>> at_most(9000, 5000, "rows", "the solve is cubic, so take a sample")
    Traceback (most recent call last):
    tailrace.jobs.errors.JobError: 9,000 rows are more than the limit of 5,000; the solve is cubic, so take a sample
    """
    if count > limit:
        raise JobError(f"{count:,} {what} are more than the limit of {limit:,}; {advice}")
