"""Programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """Return a program's path. If it is missing, skip the test; with CI=true, fail it."""
    path = shutil.which(program)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{program} is not installed")
    return path
