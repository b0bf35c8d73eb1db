"""Tuning a learner's settings while it learns. River is imported only when one of the wrappers is asked for."""

import importlib
from typing import TYPE_CHECKING

from tailrace.learners.tuning.ranges import Integer, Log, Range, Real
from tailrace.learners.tuning.simplex import NelderMead

if TYPE_CHECKING:
    from tailrace.learners.tuning.self_tuning import SelfTuningClassifier, SelfTuningRegressor

__all__ = ["Integer", "Log", "NelderMead", "Range", "Real", "SelfTuningClassifier", "SelfTuningRegressor"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.self_tuning"), name)
