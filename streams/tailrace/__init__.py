"""Online learners on Kafka topics.

The public Python surface is what `tailrace.sdk`, `tailrace.sdk.testing` and the modules under `tailrace.learners` and
`tailrace.offline` list in `__all__`, `tailrace.jobs.runner.run_job`, and the errors below. Everything else is internal.
"""

from tailrace.core.errors import InvalidEvent, TailraceError

__all__ = ["InvalidEvent", "TailraceError"]
