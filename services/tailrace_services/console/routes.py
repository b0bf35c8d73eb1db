"""Serves the console, and the two routes under /v1 that exist for its sake."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.staticfiles import StaticFiles

from tailrace.core.errors import NotFound
from tailrace.sdk.kind import AnyKind
from tailrace_services.api.access import Access
from tailrace_services.console.assets import PLOTLY, console_files, policy
from tailrace_services.console.examples import Examples, find_examples
from tailrace_services.console.history import COARSE_SPAN, FINE_SPAN, History, Timeline, keep_sampling
from tailrace_services.node.node import Node

_Seconds = Annotated[int, Query(ge=1, le=COARSE_SPAN, description="How far back to go.")]
_By = Annotated[str | None, Query(description="Only from events with this value of the pipeline's `by` field.")]


def console_data_routes(node: Node, access: Access) -> APIRouter:
    pipelines = node.settings.pipelines
    timelines = {name: Timeline() for name in pipelines}
    # Reading a journal takes a thread and a connection to the broker, which the node's real work needs more.
    reading = asyncio.Semaphore(2)

    @contextlib.asynccontextmanager
    async def sampling(_app: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(keep_sampling(node, pipelines[name], timelines[name])) for name in pipelines]
        yield
        for task in tasks:
            task.cancel()

    router = APIRouter(tags=["pipelines"], dependencies=[Depends(access.read)], lifespan=sampling)

    @router.get("/pipelines/{name}/history")
    async def history(name: str, seconds: _Seconds = FINE_SPAN) -> History:
        """Progress and quality since this node started: every 2 s for 15 minutes, and every minute for a day."""
        return timelines[node.settings.pipeline(name).name].since(time.time() - seconds)

    @router.get("/pipelines/{name}/examples")
    async def examples(name: str, by: _By = None) -> Examples:
        """Ids, words or features from the latest events, to try the other routes with."""
        pipeline = node.settings.pipeline(name)
        if not node.started:
            return Examples(by=[])
        async with reading:
            return await asyncio.to_thread(find_examples, node.broker, pipeline, by)

    return router


def console_page_routes(node: Node) -> APIRouter:
    """They need no key: the pages hold no data, and fetch it from /v1."""
    router = APIRouter(include_in_schema=False)
    keys = node.settings.node.api_keys
    kinds = {each.common.kind: type(each.kind) for each in node.settings.pipelines.values()}
    files = console_files(kinds) | {PLOTLY.name: PLOTLY}
    about = {
        "version": version("tailrace"),
        "keys": bool(keys.read or keys.write),
        "kinds": {name: _describe(kind, f"kinds/{name}/page.js", files) for name, kind in kinds.items()},
    }
    server = StaticFiles()

    def send(path: Path, request: Request) -> Response:
        response = server.file_response(path, path.stat(), request.scope)
        response.headers.update(
            {
                "Content-Security-Policy": policy("'self'", "'self'", "connect-src 'self'", "frame-ancestors 'none'"),
                "X-Content-Type-Options": "nosniff",
                "Referrer-Policy": "no-referrer",
                # Browsers check the ETag each time, so an upgrade never mixes old modules with new.
                "Cache-Control": "no-cache",
            }
        )
        return response

    @router.get("/")
    async def console(request: Request) -> Response:
        return send(files["index.html"], request)

    @router.get("/console/about.json")
    async def console_about() -> dict[str, Any]:
        return about

    @router.get("/console/{path:path}")
    async def console_file(path: str, request: Request) -> Response:
        if path not in files:
            raise NotFound("The console has no such file")
        return send(files[path], request)

    return router


def _describe(kind: type[AnyKind], page: str, files: dict[str, Path]) -> dict[str, Any]:
    routes = [
        {key: getattr(route, key) for key in ("method", "path", "handler", "summary")}
        | {"command": route.answer is None, "params": route.params.model_json_schema()}
        for route in kind.routes
    ]
    return {"purpose": kind.guide.purpose, "page": page if page in files else None, "routes": routes}
