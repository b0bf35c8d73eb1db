"""`tailrace job gestures`."""

from tailrace.jobs.job import Job
from tailrace.jobs.methods.gestures.options import Options
from tailrace.jobs.methods.gestures.recognising import run

__all__ = ["JOB"]

JOB = Job(
    Options,
    run,
    example="phone.csv --gesture take --coordinates rx,ry,rz --orientation --target shape --person user",
    method='Mitri and Awad, "Sky Writer: Towards an Intelligent Smart-phone Gesture Tracing and Recognition Framework",'
    " 2018",
)
