"""Sends a request to whichever node answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_before_delay, wait_random_exponential

from tailrace.core.errors import BadQuery, NotFound, TailraceError, Unavailable

_ERRORS: dict[int, type[TailraceError]] = {404: NotFound, 413: BadQuery, 422: BadQuery}
_ERRORS |= dict.fromkeys((408, 429, 502, 503, 504), Unavailable)


class Nodes:
    """It stays with a node for as long as that answers, so that a query sees what was just learned there."""

    def __init__(self, urls: Sequence[str], key: str | None, timeout: float, retry_for: float) -> None:
        if not urls or not all(url.startswith(("http://", "https://")) for url in urls):
            raise ValueError("Give a node's address, such as http://127.0.0.1:8000, or a list of them")
        self.timeout = timeout
        self._urls = [url.rstrip("/") for url in urls]
        self._current = 0
        self._retry_for = retry_for
        self._http = httpx.Client(headers={b"authorization": f"Bearer {key}".encode()} if key else {})

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        at_least: float = 0,
    ) -> httpx.Response:
        """Every node is tried once, however long that takes. `at_least` is the time-out of a route that is slow."""
        options = {
            "params": {name: value for name, value in query.items() if value is not None},
            "content": body,
            "headers": {"content-type": "application/json", **(headers or {})},
            "timeout": max(self.timeout, at_least),
        }
        too_late = stop_before_delay(self._retry_for)
        patiently = Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=wait_random_exponential(0.05, 2),
            stop=lambda state: state.attempt_number >= len(self._urls) and too_late(state),
            reraise=True,
        )
        return patiently(self._attempt, method, path, options)

    def _attempt(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        current = self._current
        try:
            return _exchange(self._http, method, self._urls[current], path, options)
        except Unavailable:
            self._current = (current + 1) % len(self._urls)
            raise

    def close(self) -> None:
        self._http.close()


def _exchange(http: httpx.Client, method: str, url: str, path: str, options: dict[str, Any]) -> httpx.Response:
    try:
        response = http.request(method, f"{url}/v1/{path}", **options)
    except httpx.TransportError as error:
        node = httpx.URL(url).netloc.decode()  # Without any password.
        raise Unavailable(f"The node at {node} does not answer: {str(error) or type(error).__name__}") from None
    if response.is_success:
        return response
    try:
        detail = str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        detail = f"The answer has status {response.status_code}, and is not a node's."
    raise _ERRORS.get(response.status_code, TailraceError)(detail)
