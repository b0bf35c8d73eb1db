"""What `tailrace init --from` makes of a file: a pipeline, the guesses in it, and a trial on the first rows."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.fields import Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.layout import Layout
from tailrace.core.limits import MIB, Limits
from tailrace.formats.files.events import EventFile
from tailrace.formats.files.exports import Export
from tailrace.formats.files.proposal import Proposal
from tailrace.formats.files.sources import Source
from tailrace.formats.files.tables import Table
from tailrace.formats.mapping import paths_of
from tailrace.kinds import load_kind
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.engine.intake import Intake
from tailrace.sdk.kind import EVENTS, AnyKind

_TRIAL_ROWS = 2000


def template_of(kind: type[AnyKind]) -> str:
    """For a kind without a template, list every key: a required one to be filled in, and the others as comments."""
    if kind.template is not None:
        return kind.template
    lines = []
    for name, field in kind.settings_type.model_fields.items():
        key, about = field.alias or name, " ".join((field.description or "").split())
        if field.is_required():
            lines.append(f"{key}:  # Required. {about}")
        else:
            default = json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)))
            lines.append(f"# {key}: {default}  # {about}")
    return "".join(f"{line.rstrip('# ')}\n" for line in lines)


def name_after(path: str) -> str:
    """Name a pipeline after its file, or return "" if nothing of that name can be used.

    >>> name_after("exports/Scopus (2).csv.gz")
    'scopus-2'
    """
    return re.sub(r"[^a-z0-9_]+", "-", Path(path).name.partition(".")[0].lower())[:64].strip("-_")


def propose(
    path: str, kind: str, target: str | None, encoding: str | None, given: FieldMapping | None = None
) -> Proposal:
    """Guess the settings that are not `given`, and try them. Raise `BadFile` if they cannot read most of the file."""
    guide, given = load_kind(kind).guide, given or FieldMapping()
    if given.columns is None and given.header_row is None:
        given = given.model_copy(update={"columns": _known_columns(path, encoding, guide.known_files)})
    expected = [*paths_of(given), *filter(None, [target])]
    expected += [name for export in guide.known_files for mark in export.marks for name in mark.split("|")]
    for name, spec in () if guide.takes_target else _schema(kind, {}).fields.items():
        expected += [name, f"{name}_id", *spec.usual_names]
    with Table(path, Limits(), encoding, expected, given) as table:
        try:
            proposal = guide.propose(table, target, partial(_schema, kind))
        except BadFile as error:  # A doubt about the header may be the cause.
            raise BadFile("\nWarning: ".join([str(error), *table.source.warnings])) from None
    proposal.settings |= table.mapping.model_dump(include=set(Layout.model_fields), exclude_none=True)
    if table.mapping.rows:
        proposal.guesses.insert(0, f"The rows are under {table.mapping.rows}.")
    if table.source.size is not None:  # A pipe cannot be read again.
        _try(proposal, path, kind, encoding)
    return proposal


def _known_columns(path: str, encoding: str | None, known: Sequence[Export]) -> Any:
    """Name the columns of an export that has no header. A pipe cannot be read twice."""
    line = ""
    if any(each.first_line for each in known) and path != "-" and Path(path).is_file():
        with (source := Source(path)).opened, suppress(BadFile):
            line = next(source.lines(encoding, MIB), (1, ""))[1].rstrip("\r\n")
    return next((each.columns for each in known if each.first_line and re.fullmatch(each.first_line, line)), None)


def _trial(kind: str, settings: Mapping[str, Any]) -> Settings:
    """The template stands in for what is not proposed, as it will in the file."""
    section = {"kind": kind, **(yaml.safe_load(template_of(load_kind(kind))) or {}), **settings}
    return parse_settings({"pipelines": {"trial": section}}, Path())


def _schema(kind: str, settings: Mapping[str, Any]) -> Schema:
    return _trial(kind, settings).pipeline("trial").schemas[EVENTS]


def _try(proposal: Proposal, path: str, kind: str, encoding: str | None) -> None:
    settings = _trial(kind, proposal.settings)
    pipeline = settings.pipeline("trial")
    intake, now = Intake(pipeline, settings.node), time.time_ns() // 1_000_000
    steps, faults = [], []
    with EventFile(path, pipeline.file_mapping, pipeline.schemas[EVENTS], settings.node.limits, encoding) as file:
        for row in islice(file, _TRIAL_ROWS):
            try:
                if isinstance(row.event, InvalidEvent):
                    raise row.event
                if row.event is not None:
                    steps.append(intake.admit(row.event, EVENTS, now))
            except InvalidEvent as error:
                faults.append(f"line {row.line}, {error}")
    times, guide = [step.time for step in steps], pipeline.kind.guide
    guide.revise(proposal, times)
    doubts = guide.doubts(pipeline.kind.settings, [step.event for step in steps], times)
    proposal.guesses += [f"Warning: {doubt}" for doubt in doubts]
    proposal.guesses += [f"Warning: {warning}." for warning in file.warnings]
    what = "events" if "each" in proposal.settings else "rows"
    verdict = f"{len(times):,} of the first {len(times) + len(faults):,} {what} are accepted."
    proposal.guesses.append(f"{verdict} The first that is not: {faults[0]}." if faults else verdict)
    if len(times) < len(faults):
        tried = "".join(f"\n- {guess}" for guess in proposal.guesses)
        raise BadFile(
            f"Most of {path} cannot be read with what was guessed, so nothing is written.{tried}\n"
            "Correct a guess with --field NAME=COLUMN, or run `tailrace init` without --from and write the mapping."
        )
