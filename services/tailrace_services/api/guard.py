"""Times every request, and bounds the size of its body."""

import time

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailrace_services.api.metrics import Metrics


class Guard:
    def __init__(self, app: ASGIApp, metrics: Metrics, request_bytes: int, event_bytes: int) -> None:
        self._app = app
        self._metrics = metrics
        self._request_bytes = request_bytes
        self._event_bytes = min(event_bytes, request_bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, received = time.perf_counter(), 500, 0
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        many = scope["path"].endswith("/events")
        limit, setting = (self._request_bytes, "request_bytes") if many else (self._event_bytes, "event_bytes")

        async def bounded_receive() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"The body is larger than {limit:,} bytes (limits.{setting}).")

        async def noting_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, bounded_receive, noting_send)
        finally:
            # The route's name, never its path, so that the label takes few values.
            route = getattr(scope.get("route"), "name", "other")
            self._metrics.observe_request(route, status, time.perf_counter() - began)
        return None
