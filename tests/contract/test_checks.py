"""The contract suite notices faults that are planted in a kind."""

import pytest

from tailrace.sdk import Prediction
from tailrace.sdk.testing import Case, checks
from tests.runtime.conftest import tally  # noqa: F401
from tests.runtime.tally import Addition, Tally, TallyModel

pytestmark = pytest.mark.usefixtures("tally")
ONE_AT_A_TIME = checks.batches_with_bad_records_give_what_one_event_at_a_time_gives


@pytest.fixture
def case():
    events = [{"add": number} for number in range(400)]
    return Case("tally", {"kind": "tally"}, lambda: events, [], [{"add": 1, "trouble": "refuse"}])


def doubling_parser(kind, rows, stream):
    return [
        Addition(2 * row["add"], None, None, None) if row.keys() == {"add"} and row["add"] == 7 else None
        for row in rows
    ]


def doubling_learner(model, events, times, quiet):
    for event, time in zip(events, times, strict=True):
        model.count += 1
        yield model.learn_one(event, time, quiet)


def sharing_learner(model, events, times, quiet):
    shared = {}
    for event, time in zip(events, times, strict=True):
        outputs = model.learn_one(event, time, quiet)
        shared.update(outputs[0].fields)
        yield [Prediction(shared), *outputs[1:]]


def forgetful_restore(model, state):
    model.total = state["total"] + 1


def lazy_when_quiet(model, event, time, quiet):
    model.count += not quiet
    return [Prediction({})]


def test_state_that_is_left_out_is_found_though_it_first_changes_at_the_last_event(case, monkeypatch):
    def learn_one(model, event, time, quiet):
        model.peaks += event.add == 399
        return []

    monkeypatch.setattr(TallyModel, "peaks", 0, raising=False)
    monkeypatch.setattr(TallyModel, "learn_one", learn_one)
    monkeypatch.setattr(TallyModel, "counts", lambda model: {"peaks": model.peaks})
    with pytest.raises(AssertionError, match=r"counts: expected {'peaks': 1}, got {'peaks': 0}"):
        checks.a_model_restored_at_the_end_reports_and_answers_the_same(case)


def test_a_sound_kind_passes(case):
    ONE_AT_A_TIME(case)


@pytest.mark.parametrize(
    ("owner", "method", "fault", "check", "complaint"),
    [
        # Neither of these depends on the cut, so only a reference that bypasses them can tell.
        (Tally, "parse_batch", doubling_parser, ONE_AT_A_TIME, r"predictions\[\d+\]: expected"),
        (TallyModel, "learn_batch", doubling_learner, ONE_AT_A_TIME, "metrics: expected"),
        (TallyModel, "learn_batch", sharing_learner, checks.any_cut_with_any_bad_records_gives_the_same, "predictions"),
        (TallyModel, "restore", forgetful_restore, checks.an_untrained_model_can_be_restored, r"predictions\[0\]"),
        (TallyModel, "learn_one", lazy_when_quiet, checks.replaying_the_journal_quietly_gives_the_same_state, "metric"),
        (TallyModel, "learn_one", lazy_when_quiet, checks.a_rejected_event_changes_nothing, "0 of the 1 invalid"),
    ],
)
def test_a_planted_fault_is_found(case, monkeypatch, owner, method, fault, check, complaint):
    monkeypatch.setattr(owner, method, fault)
    with pytest.raises(AssertionError, match=complaint):
        check(case)
