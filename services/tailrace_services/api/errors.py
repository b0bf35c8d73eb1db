"""Turns failures into responses of one shape."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.requests import ClientDisconnect

from tailrace.core.errors import BadQuery, InvalidEvent, NotFound, TailraceError, Unavailable
from tailrace.sdk.routes import Answer
from tailrace_services.logs import redact
from tailrace_services.node.link import Overloaded

_STATUS = {InvalidEvent: 422, BadQuery: 422, NotFound: 404, Overloaded: 429, Unavailable: 503}


class Problem(Answer):
    detail: str
    """What went wrong, naming the field where there is one."""


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Declare failures for the OpenAPI document."""
    return {status: {"model": Problem} for status in statuses}


def handle_errors(app: FastAPI, secrets: Sequence[str]) -> None:
    @app.exception_handler(TailraceError)
    async def ours(_request: Request, error: TailraceError) -> Response:
        status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)
        # A client that could have its own text hidden could use that to guess a secret.
        detail = redact(str(error), secrets) if status >= 500 else str(error)
        return _problem(status, detail, {"Retry-After": "1"} if status in (429, 503) else None)

    @app.exception_handler(RequestValidationError)
    async def arguments(_request: Request, error: RequestValidationError) -> Response:
        return _problem(422, "; ".join(map(_worded, error.errors()[:10])), None)

    @app.exception_handler(ClientDisconnect)
    async def gone(_request: Request, _error: ClientDisconnect) -> Response:
        return _problem(400, "The request ended before its body did.", None)


def _worded(fault: Mapping[str, Any]) -> str:
    """Our own patterns have words of their own. That of another package's kind would show as a regular expression."""
    why = "is not in the form that /docs gives for it" if fault["type"] == "string_pattern_mismatch" else fault["msg"]
    return f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {why.removeprefix('Value error, ')}"


def _problem(status: int, detail: str, headers: dict[str, str] | None) -> Response:
    return JSONResponse({"detail": detail[:2000].encode(errors="replace").decode()}, status, headers)
