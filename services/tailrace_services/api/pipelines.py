"""The routes that every kind of pipeline has."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request

from tailrace.core.errors import BadQuery, InvalidEvent, TailraceError
from tailrace.core.limits import Limits
from tailrace.core.records import Message
from tailrace.core.settings import suggest
from tailrace.core.times import parse_time
from tailrace.formats.wire.records import read_body
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.sending import Events, once_only
from tailrace.runtime.storage.progress import offsets_of
from tailrace.sdk.kind import EVENTS
from tailrace_services.answers import Accepted, Alerts, Pipelines, Sent
from tailrace_services.api.access import Access
from tailrace_services.api.bodies import Bodies
from tailrace_services.api.errors import problems
from tailrace_services.api.paging import After, Before, Limit
from tailrace_services.api.shape import check_shape
from tailrace_services.node.node import Node
from tailrace_services.status import PipelineStatus

_SMALL_BODY = 16 << 10
_WAIT_STEP_SECONDS = 0.02
_Wait = Annotated[float | None, Query(ge=0, le=30, description="Wait up to this many seconds until they are learned.")]
_Key = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="The same request with the same key is learned only once."),
]
_EVENT = {"type": "object"}
_EVENTS_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"oneOf": [_EVENT, {"type": "array", "items": _EVENT}]}},
        "application/x-ndjson": {"schema": {"type": "string"}},
    },
}


async def write(node: Node, messages: list[Message]) -> Accepted:
    node.require_broker()
    if messages:
        await node.inbox.write(messages)
    return Accepted(accepted=len(messages))


def pipeline_routes(node: Node, access: Access, bodies: Bodies) -> APIRouter:
    router = APIRouter(tags=["pipelines"], dependencies=[Depends(access.read)])
    settings = node.settings
    limits = settings.node.limits
    streams = {
        name: {stream: Events(pipeline, settings.node, stream) for stream in pipeline.schemas}
        for name, pipeline in settings.pipelines.items()
    }

    @router.get("/pipelines")
    async def list_pipelines() -> Pipelines:
        """The status of every pipeline."""
        return Pipelines(pipelines=await asyncio.gather(*map(node.status, settings.pipelines.values())))

    @router.get("/pipelines/{name}")
    async def pipeline_status(name: str) -> PipelineStatus:
        """A pipeline's progress, quality and sizes, as this node knows them."""
        return await node.status(settings.pipeline(name))

    @router.post(
        "/pipelines/{name}/events",
        status_code=202,
        dependencies=[Depends(access.write)],
        responses=problems(403, 408, 413),
        openapi_extra={"requestBody": _EVENTS_BODY},
    )
    async def post_events(
        name: str, request: Request, stream: str = EVENTS, wait: _Wait = None, idempotency_key: _Key = None
    ) -> Sent:
        """Write one event, an array or JSON Lines, in the kind's own field names: all of them, or none."""
        known = streams[settings.pipeline(name).name]
        if stream not in known:
            raise BadQuery(f"stream: {name} has no such stream; {suggest(stream[:100], known)}")
        body = await bodies.read(request, "request_bytes")

        def validate() -> list[Message]:
            messages = _validate(known[stream], read_body(body, limits), limits)
            return messages if idempotency_key is None else once_only(messages, idempotency_key)

        with node.inbox.room_for(len(body)):
            done = await write(node, validate() if len(body) < _SMALL_BODY else await asyncio.to_thread(validate))
        learned = None if wait is None else await _learned_within(wait, node, settings.pipelines[name])
        return Sent(accepted=done.accepted, learned=learned)

    @router.get("/alerts")
    def alerts(
        pipeline: str | None = None,
        type: Annotated[str | None, Query(description="Only those of this type.")] = None,
        since: Annotated[str | None, Query(description="Only those whose `time` is this or later.")] = None,
        after: After = -1,
        before: Before = None,
        limit: Limit = 1000,
    ) -> Alerts:
        """The alerts that their topic still holds."""
        names = [settings.pipeline(pipeline).name] if pipeline else None
        earliest = parse_time(since, field="since") if since else None
        found = node.alerts.find(names, [type] if type else None, earliest, None if after < 0 else after, before, limit)
        return Alerts(alerts=found, types=node.alerts.count(names, None, earliest))

    return router


async def _learned_within(seconds: float, node: Node, pipeline: Pipeline) -> bool:
    """The events are written by now, so nothing that goes wrong here may fail the request."""
    partition, deadline = (pipeline.input_topic, 0), time.monotonic() + seconds
    with suppress(TailraceError):
        end = (await asyncio.to_thread(node.broker.ends, [partition], False))[partition]
        while True:
            shards = await node.crew.statuses(pipeline)
            if all(each.known and offsets_of(each.progress or {}).get(partition, 0) >= end for each in shards):
                return True
            if time.monotonic() >= deadline or any(each.state == "halted" for each in shards):
                break
            await asyncio.sleep(_WAIT_STEP_SECONDS)
    return False


def _validate(events: Events, documents: list[bytes], limits: Limits) -> list[Message]:
    messages: list[Message] = []
    size = 0
    for number, document in enumerate(documents, 1):
        try:
            if len(document) <= limits.event_bytes:  # A larger one is refused unread.
                check_shape(document, limits)
            messages += (found := events.from_posted(document))
            if len(found) > 1 and (size := size + sum(len(each.value or b"") for each in found)) > limits.request_bytes:
                raise InvalidEvent(
                    None, f"`each` makes more than {limits.request_bytes:,} bytes (limits.request_bytes)"
                )
        except InvalidEvent as error:
            which = f"event {number} of {len(documents)}: " if len(documents) > 1 else ""
            raise InvalidEvent(None, f"{which}{error}. Nothing was written.") from None
    return messages
