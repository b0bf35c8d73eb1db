"""What a node and its replica processes say to each other, over a private socket."""

import binascii
import pickle
from dataclasses import dataclass, field
from typing import Any, Literal

from tailrace.runtime.config.settings import Settings
from tailrace.runtime.replica.lookout import Suspicions
from tailrace.runtime.replica.standing import Duty
from tailrace.sdk.routes import Params

QUERY_SECONDS = 30

Phase = Literal["starting", "warming", "running", "compiling"]
"""A replica reports each change, as a reply with no number. `compiling` is for a kernel that warming did not reach."""


@dataclass
class Begin:
    settings: Settings
    pipeline: str
    shard: int
    node: str
    warms: bool = True
    suspicions: Suspicions = field(default_factory=Suspicions)


@dataclass
class Assign:
    duty: Duty


@dataclass
class Query:
    handler: str
    params: Params
    by: str | None
    for_all: bool = False
    """A command for every `by` value, which an untrained model words."""


@dataclass
class Ask:
    """The reply is the number with a result or an exception. With no query, the result is the status."""

    number: int
    query: Query | None


def to_line(message: object) -> bytes:
    """As a line each, messages are told apart by `readline`, whether it blocks or is awaited."""
    return binascii.b2a_base64(pickle.dumps(message))


def from_line(line: bytes) -> Any:
    return pickle.loads(binascii.a2b_base64(line))
