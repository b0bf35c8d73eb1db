import json

import pandas as pd
import pytest

from tailrace.jobs.runner import run_job


@pytest.fixture
def write(tmp_path):
    """Write a data frame as CSV, a list of dicts as JSON Lines, or text as it is. Return the path."""

    def write(content, name="input"):
        path = tmp_path / name
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        elif isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_text(content, encoding="utf-8")
        return path

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(write, out):
    """Run a job in this process, on a path or on what `write` takes. Return the content of result.json."""

    def run(name, source, /, terminal=None, settings=None, **options):
        path = write(source) if isinstance(source, pd.DataFrame | list) else source
        return run_job(name, path, out, options, settings, terminal)

    return run
