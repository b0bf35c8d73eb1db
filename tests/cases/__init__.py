"""Small seeded streams for each kind. A module here lists its `CASES`, and so joins the contract and crash suites."""

import importlib
import pkgutil
from dataclasses import dataclass

from tailrace.sdk import testing


@dataclass(frozen=True, eq=False)
class Case(testing.Case):
    crash: bool = False
    """Whether the crash suite, which takes a while, runs this case too."""


def all_cases():
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [case for module in modules for case in module.CASES]
