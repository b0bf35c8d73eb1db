"""What every kind's model promises. A kind joins by listing its cases in `tests/cases`."""

import pytest

from tailrace.kinds import kind_names
from tailrace.sdk.testing import CHECKS, checks
from tailrace.sdk.testing.processes import continue_elsewhere
from tests.cases import all_cases

CASES = all_cases()
IN_ANOTHER_PROCESS = checks.a_restored_model_continues_bit_for_bit_in_another_process


@pytest.fixture(params=CASES, ids=str)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def continuations(request):
    """Two processes serve all the selected cases."""
    asking = (item for item in request.session.items if "continuations" in getattr(item, "fixturenames", ()))
    return continue_elsewhere([item.callspec.params["case"] for item in asking])


def test_every_kind_has_cases_with_names_of_their_own():
    assert {case.settings["kind"] for case in CASES if case.crash} == set(kind_names("tailrace"))
    assert len({case.name for case in CASES}) == len(CASES)


def test_a_restored_model_continues_bit_for_bit_in_another_process(case, continuations):
    unbroken, restored = continuations[case]
    assert restored == unbroken


@pytest.mark.parametrize("check", [check for check in CHECKS if check is not IN_ANOTHER_PROCESS])
def test_the_contract(case, check):
    check(case)
