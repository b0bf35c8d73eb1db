"""Every value in a release's snapshots is in the restored models, bit for bit."""

import json
import pickle

import numpy as np

from tailrace.core.revision import REVISION
from tailrace.core.spill import Spill
from tailrace.core.state import digest
from tailrace.learners.drift.alarm import Alarm
from tailrace.runtime.engine.models import new_models
from tailrace.runtime.storage.snapshot_format import read_header, read_state


def lost(stored, restored, place=""):
    """Yield where `restored` lacks what was stored. Its dicts may hold more, and a list may have become an array."""
    if isinstance(stored, Spill):
        yield from lost(dict(stored.items()), dict(restored.items()), place)
    elif isinstance(stored, dict):
        for key, value in stored.items():
            yield from lost(value, restored[key], f"{place}/{key}") if key in restored else [f"{place}/{key}"]
    elif isinstance(stored, list) and isinstance(restored, list | tuple) and len(stored) == len(restored):
        for index, pair in enumerate(zip(stored, restored, strict=True)):
            yield from lost(*pair, f"{place}/{index}")
    elif digest({"": np.asarray(stored) if isinstance(restored, np.ndarray) else stored}) != digest({"": restored}):
        yield place


def experts_from_first_release(stored, restored):
    # These were an index of the names' letters, which are stored themselves.
    del stored["network"]["attributes"]["high_bits"], stored["network"]["attributes"]["low_bits"]


def unused_alarm(pickled_test, ringing):
    assert pickle.loads(pickled_test) is None
    return list(Alarm(ringing=ringing).saved())


def predict_from_first_release(stored, restored):
    lineup, drift = stored["lineup"], stored["feature_drift"]
    lineup["scores"] = {part: lineup.pop(part) for part in ("scoreboard", "baselines")}
    by_feature = zip(np.stack(drift.pop("blocks"), axis=1), drift.pop("alarms"), strict=True)
    drift["references"] = [{"blocks": blocks, "alarm": unused_alarm(*alarm)} for blocks, alarm in by_feature]
    stored["error_drift"]["alarm"] = unused_alarm(*stored["error_drift"]["alarm"])
    lineup["examples"] = [[*example, 0, False] for example in lineup["examples"]]  # No time, and no calendar.
    for ticket in stored["waiting"]["tickets"].values():
        ticket += [[], {}, False]  # No details, window keys or calendar.


def recommend_from_first_release(stored, restored):
    stored["lineup"] = {"arms": {"main": {"learner": (learner := stored.pop("learner"))}}}
    ranker = restored["lineup"]["arms"]["main"]["learner"]["ranker"]
    ranker["weights"] = ranker["weights"][:, :, : learner["ranker"]["weights"].shape[2]]  # The rest are new features'.


MOVES = {
    ("0.1.0", "experts"): experts_from_first_release,
    ("0.1.0", "predict"): predict_from_first_release,
    ("0.1.0", "recommend"): recommend_from_first_release,
}
"""Each puts the parts of a stored model where they are kept today."""


def test_its_snapshots_are_restored_exactly(release, project):
    for name, then in json.loads((release / "figures.json").read_text()).items():
        (path,) = project.folder.glob(f".tailrace/snapshots/tailrace.{name}/*.snapshot")
        with path.open("rb") as file:
            models, stored = new_models(read_header(file).settings), read_state(file)
            models.restore(read_state(file))
        restored = models.state()
        if then.get("revision") == REVISION:
            assert digest(restored) == digest(stored), name
        if move := MOVES.get((release.name, name)):
            move(stored["models"][0][1], restored["models"][0][1])
        assert list(lost(stored, restored, name)) == []


def test_the_smallest_change_is_noticed():
    stored = {"weights": np.ones(2), "parts": [{"count": 1}], "names": ["a"]}
    restored = {"weights": np.nextafter(np.ones(2), 2), "parts": [{}], "names": [], "new": 0}
    assert list(lost(stored, restored)) == ["/weights", "/parts/0/count", "/names"]
