"""What a model's state and outputs may hold."""

import numpy as np
import pytest

from tailrace.core.errors import TailraceError
from tailrace.runtime.engine.processor import LearnerFailed
from tailrace.sdk import Alert, Prediction
from tests.runtime.tally import TallyModel
from tests.support import Feed

pytestmark = pytest.mark.usefixtures("tally")


@pytest.mark.parametrize("use", [Feed.snapshot, Feed.digest])
@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ([1, range(2)], "[1] is a range"),
        (np.float64(1), " is a numpy.float64"),
        (np.array([None]), " is an array of objects"),
        (2**64, " is an integer of more than 64 bits"),
        ({np.int64(1): 2}, " has a key that is a numpy.int64"),
    ],
)
def test_state_that_cannot_be_stored_is_named_by_its_key(monkeypatch, use, value, complaint):
    monkeypatch.setattr(TallyModel, "state", lambda _: {"fine": np.zeros(2), "extra": {"deep": value}})
    with pytest.raises(TailraceError) as raised:
        use(Feed({"kind": "tally"}))
    assert str(raised.value) == f"The model's state cannot be stored: state()['extra']['deep']{complaint}"


def test_a_replica_blames_such_state_and_not_the_store(rig, monkeypatch, caplog):
    monkeypatch.setattr(TallyModel, "state", lambda model: {"extra": np.int64(1) if model.count else 0})
    rig.learn_and_stop(1)
    assert "state()['extra'] is a numpy.int64" in caplog.text
    assert "snapshot store" not in caplog.text


def publishing(monkeypatch, *outputs):
    monkeypatch.setattr(TallyModel, "learn_one", lambda *_: outputs)
    (feed := Feed({"kind": "tally"})).send({"add": 1})
    return feed


def test_outputs_may_hold_numpy_values(monkeypatch):
    values = [np.float64(0.1), np.longdouble(2), np.int8(3), np.True_, np.str_("a"), np.eye(2), {np.int64(1): None}]
    feed = publishing(
        monkeypatch, Prediction({"all": values, "row": np.ones(2)}), Alert("t", "s", "m", np.float32(0.5))
    )
    assert feed.predictions[0]["all"] == [0.1, 2, 3, True, "a", [[1, 0], [0, 1]], {"1": None}]
    assert feed.alerts[0]["before"] == 0.5


@pytest.mark.parametrize("value", [np.float64("nan"), np.float32("inf"), np.array([[1, np.nan]]), np.array(np.nan)])
def test_a_numpy_value_that_is_not_finite_is_refused(monkeypatch, value):
    with pytest.raises(LearnerFailed) as raised:
        publishing(monkeypatch, Prediction({"value": value, "nothing": None}))
    assert "not finite" in str(raised.value.__cause__)
