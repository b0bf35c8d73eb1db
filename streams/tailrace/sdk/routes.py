"""How a kind declares its part of the HTTP API."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Params(BaseModel):
    """A route's arguments. Give each a bound, since a query holds up learning while it runs."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Answer(BaseModel):
    """A route's response, or a part of one."""

    model_config = ConfigDict(use_attribute_docstrings=True)


@dataclass(frozen=True)
class Route:
    """A route under `/v1/pipelines/{name}`, served by the model's method called `handler`.

    The handler takes one `params`, changes nothing, and may raise `NotFound` or `BadQuery`. The fields of
    `params` come from the `{placeholders}` of `path` if it has any, else from the query string (GET) or the
    JSON body (POST). A query's handler returns an `answer`. With `answer=None` the route is a command: its
    handler returns the `Fields` to write to the stream `COMMANDS`, which reach `learn_one` through `parse`.
    """

    method: Literal["GET", "POST", "DELETE"]
    path: str
    handler: str
    params: type[Params]
    answer: type[Answer] | None
    summary: str
