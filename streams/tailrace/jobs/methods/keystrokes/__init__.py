"""`tailrace job keystrokes`."""

from tailrace.jobs.job import Job
from tailrace.jobs.methods.keystrokes.options import Options
from tailrace.jobs.methods.keystrokes.scoring import run

__all__ = ["JOB"]

JOB = Job(
    Options,
    run,
    example="typing.csv --subject person --recording sitting --hold seconds --max-hold 1",
    method='Milne and others, "Less is More", 2018: the mean absolute consecutive difference (MACD) of long holds',
)
