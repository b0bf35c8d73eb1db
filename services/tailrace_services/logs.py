"""The log's two formats, and keeping secrets out of it."""

import json
import logging
import sys
from collections.abc import Sequence

from tailrace.core.times import format_time


def redact(text: str, secrets: Sequence[str]) -> str:
    """Hide secrets, longest first, since one may contain another.

    >>> redact("no such user: hunter2", ["hunter2"])
    'no such user: [hidden]'
    """
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return text


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: Sequence[str], source: str) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = secrets
        self._source = source

    def format(self, record: logging.LogRecord) -> str:
        message = redact(super().format(record), self._secrets)
        time = format_time(int(record.created * 1000))
        if self._as_json:
            return json.dumps({"time": time, "level": record.levelname, "source": self._source, "message": message})
        # Indented, a line break in an event's text cannot pass for another record.
        return f"{time} {record.levelname:<7} {self._source}: " + message.replace("\n", "\n    ")


def start_logging(style: str, secrets: Sequence[str], source: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(style == "json", secrets, source))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for ours in ("tailrace", "tailrace_services"):
        logging.getLogger(ours).setLevel(logging.INFO)
