"""Derives HTTP routes from what each kind declares."""

import re
from collections.abc import Awaitable, Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Path, Query, Response
from pydantic import Field, create_model

from tailrace.core.errors import NotFound
from tailrace.kinds import kind_names, load_kind
from tailrace.kinds.base import COMMANDS, Params, Route
from tailrace.runtime.sending import Events
from tailrace_services.api.access import Access
from tailrace_services.api.errors import problems
from tailrace_services.api.pipelines import Accepted, write
from tailrace_services.node.node import Node

_BY = "The value of the pipeline's `by` field whose model answers."


def kind_routes(node: Node, access: Access) -> APIRouter:
    router = APIRouter()
    for kind in kind_names():
        for route in load_kind(kind).routes:
            command = route.answer is None
            router.add_api_route(
                # An id may hold a slash.
                "/pipelines/{name}" + re.sub(r"\{(\w+)\}$", r"{\1:path}", route.path),
                _endpoint(node, kind, route),
                methods=[route.method],
                name=f"{kind}_{route.handler}",
                summary=route.summary,
                tags=[kind],
                dependencies=[Depends(access.write if command else access.read)],
                response_model=Accepted if command else route.answer,
                status_code=202 if command else 200,
                responses=problems(*[403] * command, *[400, 413] * (route.method == "POST")),
            )
    return router


def _endpoint(node: Node, kind: str, route: Route) -> Callable[..., Awaitable[Any]]:
    async def endpoint(name: str, by: str | None = None, **given: Any) -> Any:
        pipeline = node.settings.pipeline(name)
        if pipeline.common.kind != kind:
            raise NotFound(f"{name} is a {pipeline.common.kind} pipeline, and this route is for {kind}")
        if "query" in given:
            given = dict(given["query"])
            by = given.pop("by")
        params = given["body"] if "body" in given else route.params.model_construct(**given)
        result = await node.query(pipeline, route.handler, params, by)
        if route.answer is not None:
            return Response(result, media_type="application/json")
        document = msgspec.json.encode(result | ({pipeline.common.by: by} if pipeline.common.by else {}))
        with node.inbox.room_for(len(document)):
            return await write(node, [Events(pipeline, node.settings.node, COMMANDS).from_json(document)])

    # FastAPI reads a route's arguments from its signature.
    arguments = {"name": str, **_arguments(route)}
    endpoint.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=hint, default=None if name == "by" else Parameter.empty)
            for name, hint in arguments.items()
        ]
    )
    return endpoint


def _arguments(route: Route) -> dict[str, Any]:
    params: Any = route.params
    by = Annotated[str | None, Query(description=_BY)]
    if "{" in route.path:
        fields = params.model_fields.items()
        return {"by": by} | {
            name: Annotated[field.annotation, *field.metadata, Path(description=field.description)]
            for name, field in fields
        }
    if route.method == "POST":
        return {"by": by, "body": Annotated[params, Body()]}
    with_by: type[Params] = create_model(
        params.__name__, __base__=params, by=(str | None, Field(None, description=_BY))
    )
    return {"query": Annotated[with_by, Query()]}
