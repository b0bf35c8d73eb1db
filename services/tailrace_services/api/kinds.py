"""Derives HTTP routes from what each kind declares."""

import operator
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import reduce
from inspect import Parameter, Signature
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Path, Query, Response
from pydantic import Field, create_model

from tailrace.core.errors import NotFound
from tailrace.kinds import kind_names, load_kind
from tailrace.runtime.sending import Events
from tailrace.sdk.kind import COMMANDS
from tailrace.sdk.routes import Params, Route
from tailrace_services.api.access import Access
from tailrace_services.api.errors import problems
from tailrace_services.api.pipelines import Accepted, write
from tailrace_services.node.node import Node

_BY = "The value of the pipeline's `by` field whose model answers."


def kind_routes(node: Node, access: Access) -> APIRouter:
    declared: dict[tuple[str, str], dict[str, Route]] = defaultdict(dict)
    for kind in kind_names():
        for route in load_kind(kind).routes:
            declared[route.method, route.path][kind] = route
    router = APIRouter()
    for (method, path), by_kind in declared.items():
        kind, route = next(iter(by_kind.items()))
        command = route.answer is None
        router.add_api_route(
            # An id may hold a slash.
            "/pipelines/{name}" + re.sub(r"\{(\w+)\}$", r"{\1:path}", path),
            _endpoint(node, by_kind),
            methods=[method],
            name=f"{kind}_{route.handler}" if len(by_kind) == 1 else route.handler,
            summary=route.summary,
            tags=list(by_kind),
            dependencies=[Depends(access.write if command else access.read)],
            response_model=reduce(operator.or_, (each.answer or Accepted for each in by_kind.values())),
            status_code=202 if command else 200,
            responses=problems(*[403] * command, *[400, 413] * (method == "POST")),
        )
    return router


def _endpoint(node: Node, by_kind: dict[str, Route]) -> Callable[..., Awaitable[Any]]:
    """Kinds may share a GET route. It takes the arguments of all, and each kind gets its own."""

    async def endpoint(name: str, by: str | None = None, **given: Any) -> Any:
        pipeline = node.settings.pipeline(name)
        if (route := by_kind.get(pipeline.common.kind)) is None:
            raise NotFound(
                f"{name} is a {pipeline.common.kind} pipeline, and this route is for {' and '.join(by_kind)}"
            )
        if "query" in given:
            by = given["query"].by
            given = {key: value for key, value in given["query"] if key in route.params.model_fields}
        params = given["body"] if "body" in given else route.params.model_construct(**given)
        result = await node.query(pipeline, route.handler, params, by)
        if route.answer is not None:
            return Response(result, media_type="application/json")
        document = msgspec.json.encode(result | ({pipeline.common.by: by} if pipeline.common.by else {}))
        with node.inbox.room_for(len(document)):
            return await write(node, [Events(pipeline, node.settings.node, COMMANDS).from_json(document)])

    # FastAPI reads a route's arguments from its signature.
    arguments = {"name": str, **_arguments(list(by_kind.values()))}
    endpoint.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=hint, default=None if name == "by" else Parameter.empty)
            for name, hint in arguments.items()
        ]
    )
    return endpoint


def _arguments(routes: list[Route]) -> dict[str, Any]:
    route = routes[0]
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
        params.__name__, __base__=tuple(each.params for each in routes), by=(str | None, Field(None, description=_BY))
    )
    return {"query": Annotated[with_by, Query()]}
