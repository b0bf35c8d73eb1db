"""Online learners on Kafka topics. docs/python.md shows how to use them from Python, and lists the public names."""

import importlib
from typing import TYPE_CHECKING

from tailrace.core.errors import BadQuery, InvalidEvent, NotFound, TailraceError, Unavailable

if TYPE_CHECKING:
    from tailrace_services.python.client import Client as Client
    from tailrace_services.python.client import PipelineClient as PipelineClient
    from tailrace_services.python.evaluating import Evaluation as Evaluation
    from tailrace_services.python.evaluating import evaluate as evaluate

__all__ = ["BadQuery", "InvalidEvent", "NotFound", "TailraceError", "Unavailable"]

_LAZY = {"Client": "client", "PipelineClient": "client", "Evaluation": "evaluating", "evaluate": "evaluating"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"tailrace_services.python.{_LAZY[name]}"), name)
