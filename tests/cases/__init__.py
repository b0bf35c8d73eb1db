"""Small seeded streams for each kind. A module here lists its `CASES`, and so joins the contract and crash suites."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict
    """The pipeline's section of tailrace.yaml, `kind` included."""
    events: Callable[[], list]
    """Each is a dict of fields, with `time` in Unix seconds, or a `(stream, fields)` pair."""
    queries: list
    """`(handler, params)` pairs that cover every route."""
    invalid: list
    """Events that are rejected once half of `events` is learned."""
    crash: bool = False
    """Whether the crash suite, which takes a while, runs this case too."""

    def streams(self):
        return [event if isinstance(event, tuple) else ("events", event) for event in self.events()]


def all_cases():
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [case for module in modules for case in module.CASES]
