"""A pipeline's dead letters: listing them, and trying them again.

The work is done on FastAPI's threads, since asyncio's few are needed for writing events.
"""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from fastapi.concurrency import run_in_threadpool

from tailrace.runtime.redriving import redrive
from tailrace_services.answers import Cause, DeadLetters, Redriven, WholeDeadLetter
from tailrace_services.api.access import Access
from tailrace_services.api.errors import problems
from tailrace_services.api.paging import GREATEST_OFFSET, After, Before, Limit
from tailrace_services.feeds.dead_letters import Standing, State
from tailrace_services.node.node import Node

_Cause = Annotated[str | None, Query(max_length=2000, description="Only those of this one of `causes`.")]
_Search = Annotated[str, Query(max_length=200, description="Only those with this text in the reason or the record.")]


def dead_letter_routes(node: Node, access: Access) -> APIRouter:
    router = APIRouter(prefix="/pipelines/{name}/dead-letters", tags=["pipelines"], dependencies=[Depends(access.read)])
    redriving = asyncio.Lock()

    async def standing_of(name: str) -> Standing:
        pipeline = node.settings.pipeline(name)
        if standing := Standing.of(pipeline.name, await node.crew.statuses(pipeline)):
            return standing
        node.require_broker()
        return await run_in_threadpool(Standing.journalled, node.broker, pipeline)

    @router.get("")
    async def dead_letters(
        name: str,
        state: State = "open",
        cause: _Cause = None,
        q: _Search = "",
        after: After = -1,
        before: Before = None,
        limit: Limit = 100,
    ) -> DeadLetters:
        """The records that were rejected, and why. One is open until it is redriven, or the pipeline is reset."""
        standing = await standing_of(name)
        page = await run_in_threadpool(node.dead_letters.page, standing, state, cause, q, after, before, limit)
        causes = [Cause(cause=each, count=count) for each, count in page.causes]
        return DeadLetters(dead_letters=page.letters, total=page.total, causes=causes)

    @router.get("/{offset}")
    async def dead_letter(name: str, offset: Annotated[int, Path(ge=0, le=GREATEST_OFFSET)]) -> WholeDeadLetter:
        """One dead letter, with the whole record."""
        return await run_in_threadpool(node.dead_letters.whole, await standing_of(name), offset)

    @router.post("/redrive", status_code=202, dependencies=[Depends(access.write)], responses=problems(403))
    async def redrive_dead_letters(name: str) -> Redriven:
        """Try the open dead letters again, as `tailrace redrive` does."""
        pipeline = node.settings.pipeline(name)
        async with redriving:
            node.require_broker()
            done = await run_in_threadpool(redrive, node.broker, pipeline, node.settings.node)
        return Redriven(sent=len(done.sent), too_large=len(done.too_large), erased=len(done.erased))

    return router
