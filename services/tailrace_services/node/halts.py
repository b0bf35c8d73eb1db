"""Raises the `halted` alert where no replica could: its process keeps dying, or it cannot begin to lead."""

import asyncio
from contextlib import suppress

from tailrace.brokers.base import Broker
from tailrace.core.errors import TailraceError
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.replica.replica import halted_alert
from tailrace.runtime.storage.journal import Journal
from tailrace_services.node.crew import Crew
from tailrace_services.node.inbox import Inbox

_LOOK_SECONDS = 1


async def report_halts(broker: Broker, crew: Crew, inbox: Inbox, pipeline: Pipeline, shard: int) -> None:
    supervisor, journal = crew.supervisors[pipeline.name][shard], Journal(broker, pipeline.journal_topic, shard)
    reported = False
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        status = supervisor.last_status()
        if status.state == "ready":
            reported = False
        elif status.state == "halted" and not reported and crew.alone_with(pipeline, shard):
            with suppress(TailraceError):
                if (await asyncio.to_thread(journal.tail)).halted is None:
                    await inbox.write([halted_alert(pipeline, shard, crew.redacted(status.problem or ""))])
                reported = True
