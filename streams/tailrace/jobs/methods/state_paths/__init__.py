"""`tailrace job state-paths`."""

from tailrace.jobs.job import Job
from tailrace.jobs.methods.state_paths.analysis import run
from tailrace.jobs.methods.state_paths.options import Options

__all__ = ["JOB"]

JOB = Job(
    Options,
    run,
    example="inspections.csv --entity pump --time date --features wear,noise --order-by wear --group site",
    method="Valmarska, Miljkovic, Robnik-Šikonja and Lavrač, \"Visualization and Analysis of Parkinson's Disease Status"
    ' and Therapy Patterns", 2018',
)
