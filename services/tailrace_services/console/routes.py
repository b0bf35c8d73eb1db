"""Serves the console, and the two routes under /v1 that exist for its sake."""

import asyncio
import time
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.staticfiles import StaticFiles

from tailrace.core.errors import NotFound
from tailrace.runtime.topics import HISTORY
from tailrace.sdk.kind import AnyKind
from tailrace_services.api.access import Access
from tailrace_services.console.assets import PLOTLY, REPORT_POLICY, console_files, policy
from tailrace_services.console.examples import Examples, find_examples
from tailrace_services.console.history import History
from tailrace_services.feeds.history import Axis
from tailrace_services.node.node import Node

_Seconds = Annotated[int, Query(ge=1, le=HISTORY[-1].kept, description="How far back to go.")]
_Axis = Annotated[Axis, Query(description="With `event_time`, the present generation, in the order of its events.")]
_Points = Annotated[int | None, Query(ge=2, le=100_000, description="Thin the samples evenly to at most this many.")]
_By = Annotated[str | None, Query(description="Only from events with this value of the pipeline's `by` field.")]


def console_data_routes(node: Node, access: Access) -> APIRouter:
    # Reading a journal takes a thread and a connection to the broker, which the node's real work needs more.
    reading = asyncio.Semaphore(2)

    router = APIRouter(tags=["pipelines"], dependencies=[Depends(access.read)])

    @router.get("/pipelines/{name}/history")
    def history(
        name: str, seconds: _Seconds = HISTORY[0].kept, axis: _Axis = "time", points: _Points = None
    ) -> History:
        """Progress and quality: every 2 s for 15 minutes, and at falling resolution for 90 days."""
        name = node.settings.pipeline(name).name
        return History.of(node.history.since(name, time.time() - seconds, axis, points))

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
    own_policy = policy("'self'", "'self'", "connect-src 'self'", "frame-src 'self'", "frame-ancestors 'none'")

    def send(path: Path, request: Request) -> Response:
        response = server.file_response(path, path.stat(), request.scope)
        response.headers.update(
            {
                "Content-Security-Policy": REPORT_POLICY if path.name == "report-frame.html" else own_policy,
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
