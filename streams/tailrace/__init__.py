"""Online learners on Kafka topics.

The public Python surface is what each package under `tailrace.learners` lists in `__all__`, and the errors
below. Everything else is internal.
"""

from tailrace.core.errors import InvalidEvent, TailraceError

__all__ = ["InvalidEvent", "TailraceError"]
