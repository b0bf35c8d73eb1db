"""Replicas on different processors agree, although BLAS adds in another order on each."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cases import all_cases
from tests.support import Feed

CASES = ("recommend-blend", "recommend-boosted-isgd", "words", "experts")


def results(name):
    (case,) = (case for case in all_cases() if case.name == name)
    feed = Feed(case.settings)
    feed.send(*case.streams())
    assert feed.predictions
    return feed.digest(), feed.predictions, feed.alerts, [feed.query(route, **params) for route, params in case.queries]


def printed_under(core):
    program = f"from {Path(__file__).stem} import *\nfor name in CASES: print(results(name))"
    root = Path(__file__).parents[2]
    environment = os.environ | {"OPENBLAS_CORETYPE": core, "PYTHONPATH": str(Path(__file__).parent)}
    return subprocess.check_output([sys.executable, "-c", program], cwd=root, env=environment).splitlines()


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are cores of x86")
def test_digests_outputs_and_answers_do_not_depend_on_the_core_that_blas_is_made_for():
    compared = zip(CASES, printed_under("Sandybridge"), printed_under("Haswell"), strict=True)
    assert [name for name, older, newer in compared if older != newer] == []
