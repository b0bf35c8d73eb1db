"""Derives HTTP routes from what each kind declares."""

import asyncio
import operator
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial, reduce
from inspect import Parameter, Signature
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Path, Query, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, PlainValidator, TypeAdapter, ValidationError, create_model

from tailrace.core.errors import BadQuery, NotFound
from tailrace.kinds import usable_kinds
from tailrace.runtime.sending import Events
from tailrace.sdk.kind import COMMANDS
from tailrace.sdk.routes import Params, Route
from tailrace_services.answers import Accepted, Warned
from tailrace_services.api.access import Access
from tailrace_services.api.bodies import Bodies
from tailrace_services.api.errors import problems
from tailrace_services.api.pipelines import write
from tailrace_services.node import wire
from tailrace_services.node.node import Node

_BY = "The value of the pipeline's `by` field whose model answers."
_QUERY = "_query"
"""No field's name starts with an underscore, so no placeholder is called this."""


def kind_routes(node: Node, access: Access, bodies: Bodies) -> APIRouter:
    """Serve the routes of Tailrace's own kinds, and of the others that this node runs."""
    own = usable_kinds("tailrace")
    declared: dict[tuple[str, str], dict[str, Route]] = defaultdict(dict)
    for kind, kind_type in own.items():
        for route in kind_type.routes:
            declared[route.method, route.path][kind] = route
    router = APIRouter()
    # Another package may use any path for any arguments, so each of its pipelines has routes of its own.
    for name, pipeline in node.settings.pipelines.items():
        for route in () if pipeline.common.kind in own else pipeline.kind.routes:
            _add(router, node, access, bodies, {pipeline.common.kind: route}, name)
    for by_kind in declared.values():
        _add(router, node, access, bodies, by_kind)
    return router


def _add(
    router: APIRouter, node: Node, access: Access, bodies: Bodies, by_kind: dict[str, Route], only: str | None = None
) -> None:
    kind, route = next(iter(by_kind.items()))
    command = route.answer is None
    admit = partial(access.admit, writes=command)
    router.add_api_route(
        # An id may hold a slash.
        f"/pipelines/{only or '{name}'}" + re.sub(r"\{(\w+)\}$", r"{\1:path}", route.path),
        _endpoint(node, by_kind, only),
        methods=[route.method],
        name=f"{only or kind}_{route.handler}" if len(by_kind) == 1 else route.handler,
        summary=route.summary,
        tags=list(by_kind),
        dependencies=[Depends(access.write if command else access.read)],
        response_model=reduce(operator.or_, map(_response_type, by_kind.values())),
        status_code=202 if command else 200,
        responses=problems(*[403] * command, *[400, 408, 413] * (route.method == "POST")),
        route_class_override=bodies.route_class(admit, route.large_body) if route.has_body else None,
    )


def _response_type(route: Route) -> Any:
    answer: Any = route.answer or Warned | Accepted
    return answer | list[answer] if route.max_items else answer


def _endpoint(node: Node, by_kind: dict[str, Route], only: str | None) -> Callable[..., Awaitable[Any]]:
    """Kinds may share a GET route. It takes the arguments of all, and each kind gets its own."""

    async def endpoint(by: str | None = None, **given: Any) -> Any:
        name = only or given.pop("name")
        pipeline = node.settings.pipeline(name)
        if (route := by_kind.get(pipeline.common.kind)) is None:
            raise NotFound(
                f"{name} is a {pipeline.common.kind} pipeline, and this route is for {' and '.join(by_kind)}"
            )
        body = given.pop("body") if route.has_body else None
        if (query := given.pop(_QUERY, None)) is not None:
            by = query.by
            given |= query
        if body is not None:
            params = route.arguments(body, _picked(route.options, given) if route.options else None)
        elif route.placeholders:
            params = _joined(route.params, given)
        else:
            params = _picked(route.params, given)
        if (enricher := pipeline.kind.enricher()) is not None:
            await asyncio.to_thread(enricher.query, params if body is None else body)
        for_all = route.erases and by is None and pipeline.common.by is not None
        result = await node.crew.query(pipeline, wire.Query(route.handler, params, by, for_all))
        if route.answer is not None:
            return Response(result, media_type="application/json")
        warning = result.pop("warning", None)
        document = msgspec.json.encode(result | ({pipeline.common.by: by} if pipeline.common.by else {}))
        with node.inbox.room_for(len(document)):
            accepted = await write(node, [Events(pipeline, node.settings.node, COMMANDS).from_json(document)])
        return accepted if warning is None else Warned(accepted=accepted.accepted, warning=warning)

    # FastAPI reads a route's arguments from its signature.
    arguments = ({} if only else {"name": str}) | _arguments(list(by_kind.values()))
    endpoint.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=hint, default=None if name == "by" else Parameter.empty)
            for name, hint in arguments.items()
        ]
    )
    return endpoint


def _picked(params: type[Params], given: dict[str, Any]) -> Params:
    return params.model_construct(**{key: given[key] for key in params.model_fields})


def _joined(params: type[Params], given: dict[str, Any]) -> Params:
    """The path and the query string were checked field by field, which leaves out the class's own validators."""
    fields = params.model_fields.items()
    try:
        return params.model_validate(
            {field.alias or key: given[key] for key, field in fields if given[key] != field.default}
        )
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("query", *each["loc"])} for each in error.errors()]) from None


def _arguments(routes: list[Route]) -> dict[str, Any]:
    route = routes[0]
    params: Any = route.params
    by = Annotated[str | None, Query(description=_BY)]
    if route.placeholders:
        fields = params.model_fields.items()
        in_path = {
            name: Annotated[field.annotation, *field.metadata, Path(description=field.description)]
            for name, field in fields
            if name in route.placeholders
        }
        rest: dict[str, Any] = {name: (field.annotation, field) for name, field in fields if name not in in_path}
        return (_query(create_model(params.__name__, __base__=Params, **rest)) if rest else {"by": by}) | in_path
    if route.has_body:
        body = _one_or_many(params, route.max_items) if route.max_items else params
        return (_query(route.options) if route.options else {"by": by}) | {"body": Annotated[body, Body()]}
    return _query(*(each.params for each in routes))


def _query(*bases: type[Params]) -> dict[str, Any]:
    with_by = create_model(bases[0].__name__, __base__=bases, by=(str | None, Field(None, description=_BY)))
    return {_QUERY: Annotated[with_by, Query()]}


def _one_or_many(params: Any, most: int) -> Any:
    """A plain union would report each fault twice, once for the shape that was not sent."""
    array: Any = Annotated[list[params], Field(max_length=most)]
    one, many = TypeAdapter(params), TypeAdapter(array)

    def validate(body: object) -> Any:
        if not isinstance(body, list):
            return one.validate_python(body)
        try:
            return many.validate_python(body)
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"]:
                raise
            # Items are counted from 1, as when the model refuses one.
            index, *field = fault["loc"]
            why = f"{'.'.join(map(str, field))}: {fault['msg']}" if field else fault["msg"]
            why = "expected a JSON object" if fault["type"] == "model_type" and not field else why
            raise BadQuery(f"item {int(index) + 1} of {len(body)}: {why}") from None

    return Annotated[params | array, PlainValidator(validate, json_schema_input_type=params | array)]
