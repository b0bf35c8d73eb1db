"""What a package needs in order to add a kind, a recommender or a job to Tailrace. See docs/sdk.md.

Importing it loads neither River, numba nor pandas: the names that need them are imported when first used.
Those are not in `__all__`, or `import *` would load them all.
"""

import importlib
from typing import TYPE_CHECKING

from tailrace.core.errors import BadQuery, InvalidEvent, NotFound, SettingsError
from tailrace.core.fields import Fields, FieldSpec, Schema, to_id, to_number, wrong_type
from tailrace.core.inputs import Input
from tailrace.core.settings import Seconds, Section
from tailrace.core.state import State
from tailrace.formats.files.proposal import Proposal
from tailrace.formats.files.tables import Table
from tailrace.sdk.guide import Guide
from tailrace.sdk.kind import COMMANDS, EVENTS, Kind
from tailrace.sdk.model import KindSettings, Model
from tailrace.sdk.outputs import Alert, Mean, Output, Prediction
from tailrace.sdk.routes import Answer, Params, Route
from tailrace.sdk.scene import Request, Scene

if TYPE_CHECKING:
    from tailrace.jobs.context import Context as Context
    from tailrace.jobs.errors import JobError as JobError
    from tailrace.jobs.job import Job as Job
    from tailrace.jobs.options import JobOptions as JobOptions
    from tailrace.jobs.result import Headline as Headline
    from tailrace.jobs.result import Result as Result
    from tailrace.learners.tuning.pickles import freeze as freeze
    from tailrace.learners.tuning.pickles import thaw as thaw
    from tailrace.sdk.recommender import Recommender as Recommender

__all__ = [
    "COMMANDS",
    "EVENTS",
    "Alert",
    "Answer",
    "BadQuery",
    "FieldSpec",
    "Fields",
    "Guide",
    "Input",
    "InvalidEvent",
    "Kind",
    "KindSettings",
    "Mean",
    "Model",
    "NotFound",
    "Output",
    "Params",
    "Prediction",
    "Proposal",
    "Request",
    "Route",
    "Scene",
    "Schema",
    "Seconds",
    "Section",
    "SettingsError",
    "State",
    "Table",
    "to_id",
    "to_number",
    "wrong_type",
]

_LAZY = {
    "Context": "jobs.context",
    "Headline": "jobs.result",
    "Job": "jobs.job",
    "JobError": "jobs.errors",
    "JobOptions": "jobs.options",
    "Recommender": "sdk.recommender",
    "Result": "jobs.result",
    "freeze": "learners.tuning.pickles",
    "thaw": "learners.tuning.pickles",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"tailrace.{_LAZY[name]}"), name)
