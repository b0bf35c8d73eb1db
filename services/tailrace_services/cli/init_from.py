"""What `tailrace init --from` makes of a file: a pipeline, the guesses in it, and a trial on the first rows."""

import re
import statistics
import time
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import Limits
from tailrace.formats.files.events import EventFile
from tailrace.formats.files.proposal import Proposal, propose_mapping
from tailrace.formats.files.tables import Table
from tailrace.formats.files.targets import propose_ignored, propose_target
from tailrace.formats.mapping import TIME
from tailrace.kinds import load_kind
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.engine.intake import Intake
from tailrace.sdk.kind import EVENTS

_TRIAL_ROWS = 2000
_SPARSE_MILLISECONDS = 90 * 86_400_000
_NOT_TARGETS = ("id", TIME)


def name_after(path: str) -> str:
    """Name a pipeline after its file, or return "" if nothing of that name can be used.

    >>> name_after("exports/Scopus (2).csv.gz")
    'scopus-2'
    """
    return re.sub(r"[^a-z0-9_]+", "-", Path(path).name.partition(".")[0].lower())[:64].strip("-_")


def propose(path: str, kind: str, target: str | None, encoding: str | None) -> Proposal:
    """Guess a pipeline's settings, and try them. Raise `BadFile` if they cannot read the file."""
    declared = load_kind(kind)
    schema = None if kind == "predict" else declared(declared.settings_type()).schemas()[EVENTS]
    expected = [target] if target else []
    for name, spec in schema.fields.items() if schema else ():
        expected += [name, f"{name}_id", *spec.usual_names]
    with Table(path, Limits(), encoding, expected) as table:
        proposal = _propose_prediction(table, target) if schema is None else propose_mapping(table, schema)
    if table.source.size is not None:  # A pipe cannot be read again.
        _try(proposal, path, kind, encoding)
    return proposal


def _propose_prediction(table: Table, target: str | None) -> Proposal:
    goal = propose_target(table, target)
    column = goal.settings["target"]
    if column.lower() in _NOT_TARGETS:
        goal.settings["target"] = "target"
    declared = load_kind("predict")
    schema = declared(declared.settings_type.model_validate(goal.settings)).schemas()[EVENTS]
    proposal = propose_mapping(table, schema, reserved=[column, goal.settings["target"]])
    if column != goal.settings["target"]:
        proposal.map("target", [column], f"{column} is called target, since its own name has a meaning here.")
    propose_ignored(table, column, proposal)
    return Proposal(goal.settings | proposal.settings, goal.guesses + proposal.guesses)


def _try(proposal: Proposal, path: str, kind: str, encoding: str | None) -> None:
    section: dict[str, Any] = {"kind": kind, **proposal.settings}
    settings = parse_settings({"pipelines": {"trial": section}}, Path())
    pipeline = settings.pipeline("trial")
    intake, now = Intake(pipeline, settings.node), time.time_ns() // 1_000_000
    times, faults = [], []
    with EventFile(path, pipeline.file_mapping, pipeline.schemas[EVENTS], settings.node.limits, encoding) as file:
        for row in islice(file, _TRIAL_ROWS):
            try:
                if isinstance(row.event, InvalidEvent):
                    raise row.event
                if row.event is not None:
                    times.append(intake.admit(row.event, EVENTS, now).time)
            except InvalidEvent as error:
                faults.append(f"line {row.line}, {error}")
    gaps = [later - earlier for earlier, later in pairwise(sorted(set(times)))]
    if kind == "words" and gaps and statistics.median(gaps) > _SPARSE_MILLISECONDS:
        proposal.settings["period"] = "year"
        proposal.guesses.append("A period is a year, since the documents' times lie months apart.")
    proposal.guesses += [f"Warning: {warning}." for warning in file.warnings]
    verdict = f"{len(times):,} of the first {len(times) + len(faults):,} rows are accepted."
    proposal.guesses.append(f"{verdict} The first that is not: {faults[0]}." if faults else verdict)
