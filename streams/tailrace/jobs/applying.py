"""Scores a new file with the model in a job's folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from tailrace.core.errors import BadFile
from tailrace.jobs.context import Context, Terminal
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import InputOptions
from tailrace.jobs.output import RESULT
from tailrace.jobs.registry import load_job
from tailrace.jobs.scoring import score_rows
from tailrace.offline.saved import SavedModel

__all__ = ["apply_model"]

# These say what values mean. The other flags of the training run describe its file alone.
_CARRIED_OVER = ("missing", "time_format", "list_separator")
_ROW_BY_ROW = ("row", "labels", "ranking")


class _Run(msgspec.Struct):
    job: str
    options: dict[str, Any]


def apply_model(
    folder: Path, file: str, reading: Mapping[str, Any], ids: Sequence[str], terminal: Terminal
) -> pd.DataFrame:
    """Do as `tailrace apply` does. `reading` holds its flags that say how to read the file."""
    run = _read_run(folder)
    if run is not None and not (folder / "model.json").exists():
        raise JobError(f"The run of {run.job} in {folder} saved no model, so there is nothing to apply")
    try:
        model = SavedModel.load(folder)
    except BadFile as error:
        raise JobError(f"{folder}: {error}") from None
    trained = run.options if run else {}
    options = InputOptions.model_validate({key: trained[key] for key in _CARRIED_OVER if key in trained} | {**reading})
    context = Context("apply", file, folder, options, None, terminal)
    context.data = context.read(file)
    if model.kind in _ROW_BY_ROW:
        return score_rows(context.data, model, ids)
    if run is None or (job := load_job(run.job)).apply is None:
        raise JobError(f"{folder} needs the {RESULT} of its run, which says how rows form a {model.kind}")
    if ids:
        raise JobError(f"--id is for models of single rows, and {run.job} names its own output")
    own = {key: value for key, value in trained.items() if key in job.options.model_fields}
    return job.apply(context, job.options.model_validate(own), model)


def _read_run(folder: Path) -> _Run | None:
    """A model of single rows works without it."""
    try:
        return msgspec.json.decode((folder / RESULT).read_bytes(), type=_Run)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except msgspec.DecodeError as error:
        raise JobError(f"{folder / RESULT} is damaged: {error}") from None
