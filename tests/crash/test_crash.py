import pytest

from rig.faults.checker import differences
from rig.faults.crash import drill
from tests.cases import all_cases

CASES = {case.settings["kind"]: case for case in all_cases() if case.crash}


def assert_unharmed(result):
    assert result["differences"] == []
    assert result["outputs"] > 0
    assert result["records left at the last kill"] > 0
    assert result["fell back"]


@pytest.mark.timeout(600)
def test_recommend_survives_a_kill_at_every_step_of_the_loop(either_broker, tmp_path):
    case = CASES["recommend"]
    assert_unharmed(drill(tmp_path, either_broker, case.settings, case.streams(), kills=3, every_step=True))


@pytest.mark.parametrize("kind", sorted(CASES.keys() - {"recommend"}))
def test_a_kind_survives_kills_at_random_moments(kind, tmp_path):
    case = CASES[kind]
    assert_unharmed(drill(tmp_path, None, case.settings, case.streams(), kills=5, every_step=False))


@pytest.mark.parametrize(
    ("published", "complaint"),
    [("abbc", "1 published twice"), ("ac", "1 lost"), ("abcd", "1 not expected"), ("acb", "out of order")],
)
def test_the_checker_finds_a_planted_fault(published, complaint):
    def outputs(ids):
        return [{"output_id": each} for each in ids]

    assert differences(outputs("abc"), outputs("abc")) == []
    assert differences(outputs("abc"), outputs(published))[0].startswith(complaint)


def test_the_checker_finds_a_changed_prediction():
    assert differences([{"id": "a", "x": 1}], [{"id": "a", "x": 2}]) == ["1 changed, first a"]
