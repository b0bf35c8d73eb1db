"""Copies a job's model into the settings. The journal then holds it, and no replay reads the job's folder."""

import base64
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from tailrace.core.errors import BadFile
from tailrace.core.limits import MIB
from tailrace.core.settings import Section

if TYPE_CHECKING:
    from tailrace.offline.saved import SavedModel

JOB = "job"
MOST_BYTES = 32 * MIB


class JobModel(Section):
    """`model: {job: DIR}`. The other keys are filled in when the settings file is read."""

    job: str = Field(min_length=1)
    digest: str | None = None
    content: list[str] | None = None
    fault: str | None = None
    """Why DIR could not be read. That stops the pipeline, but not the job that is about to write DIR."""


def names_job(model: object) -> bool:
    return isinstance(model, dict) and JOB in model


def copy_in(given: Any, folder: Path) -> dict[str, Any]:
    from tailrace.core.state import digest
    from tailrace.offline.saved import SavedModel

    section = JobModel.model_validate(given)
    if section.content is not None or section.fault is not None:
        return section.model_dump(exclude_none=True)
    path = folder / Path(section.job).expanduser()
    try:
        files = SavedModel.read_files(path, MOST_BYTES)
        found = digest(SavedModel.from_files(*files).state())
    except BadFile as error:
        return {JOB: section.job, "fault": f"{path}: {error}"}
    return {JOB: section.job, "digest": found, "content": [base64.b64encode(file).decode() for file in files]}


@functools.lru_cache(maxsize=17)
def open_copy(*content: str) -> "SavedModel":
    """Decode once, since with `by` many models share it."""
    from tailrace.offline.saved import SavedModel

    return SavedModel.from_files(*map(base64.b64decode, content))
