import random

import pytest

from tailrace.sdk import BadQuery, SettingsError
from tailrace.sdk.testing import CHECKS, Case, Feed

SMALL = {
    "kind": "anomaly",
    "window": 400,
    "warm_up": 150,
    "max_features": 4,
    "params": {"window_size": 50, "height": 5},
}
FAULT = range(500, 520)


def readings():
    """A pump that overheats and shakes for twenty readings."""
    draw = random.Random(0)
    return [
        {
            "id": number,
            "heat": draw.gauss(60 + 15 * (number in FAULT), 2),
            "shake": draw.gauss(6 * (number in FAULT), 1),
        }
        for number in range(800)
    ]


QUERIES = [("score", {"heat": 61, "never_seen": 1})]
INVALID = [{"heat": "hot"}, {"id": 1}, {"heat": 1e200}, {"a": 1, "b": 2, "c": 3}]
CASES = [
    Case("trees", SMALL, readings, QUERIES, INVALID),
    Case("loda", SMALL | {"detector": "LODA", "scaler": "StandardScaler", "params": {}}, readings, QUERIES, INVALID),
]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_contract(case, check):
    check(case)


def test_a_burst_is_flagged_and_raises_one_alert():
    feed = Feed(SMALL | {"quantile": 0.95})
    flagged = {int(each["id"]) for each in feed.send(*readings()) if each["anomalous"]}
    assert len(flagged.intersection(FAULT)) >= len(FAULT) / 2
    assert len(flagged.difference(FAULT)) < 0.05 * len(readings())
    assert min(flagged) >= SMALL["warm_up"]
    assert [int(alert["subject"]) in FAULT for alert in feed.alerts] == [True]


@pytest.mark.parametrize("quantile", [0.8, 0.95])
def test_the_threshold_is_the_quantile_of_the_recent_scores(quantile):
    *earlier, last = Feed(SMALL | {"quantile": quantile}).send(*readings())
    below = sum(each["score"] < last["threshold"] for each in earlier[-SMALL["window"] :])
    assert below / SMALL["window"] == pytest.approx(quantile, abs=0.02)


def test_a_query_gives_what_the_event_then_gets():
    feed, event = Feed(SMALL), {"id": "next", "heat": 90, "shake": 9}
    feed.send(*readings())
    answer = feed.query("score", **event)
    assert answer["anomalous"]
    assert answer.items() <= feed.send(event)[0].items()
    with pytest.raises(BadQuery, match="heat: expected a number"):
        feed.query("score", heat="hot")


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [({"detector": "GaussianScorer"}, "none of HalfSpaceTrees"), ({"params": {"trees": 3}}, "trees")],
)
def test_a_detector_that_cannot_be_made_is_refused(wrong, complaint):
    with pytest.raises(SettingsError, match=complaint):
        Feed({"kind": "anomaly", **wrong})
