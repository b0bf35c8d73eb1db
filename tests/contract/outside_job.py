"""A job of another package."""

from tailrace.sdk import Headline, Job, JobOptions, Result


class Options(JobOptions):
    """Find the middle of a column."""

    column: str
    """The column to look at."""


def run(context, options):
    values = context.data.numbers(options.column)
    middle = sorted(values)[len(values) // 2]
    errors = {"median": abs(values - middle).mean(), "mean": abs(values - values.mean()).mean()}
    return Result(f"The median is {middle:g}.", Headline("mean error", errors, "on all rows", False), [])


JOB = Job(Options, run, example="prices.csv --column price", method="The median")
