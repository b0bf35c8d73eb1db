import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from tailrace.core.errors import TailraceError
from tailrace.jobs.errors import Stopped
from tailrace.jobs.methods.cluster_series.interview import sketch
from tailrace.offline.cobras import CobrasTS, spaces
from tailrace.offline.cobras.clusterer import make_space
from tailrace.offline.cobras.constraints import Constraints
from tailrace.offline.cobras.refinement import Refinement
from tailrace.offline.errors import Unsuitable
from tailrace_services.cli import app
from tests.jobs.checks import Scripted, passes_estimator_checks

JOB = "cluster-series"
DISTANCES = ["dtw", "k-shape"]


def cylinders_bells_funnels(count, seed=0):
    """Saito's generator, at half its length."""
    random, steps = np.random.default_rng(seed), np.arange(64)
    classes = np.arange(count) % 3
    starts, widths = random.integers(8, 16, (count, 1)), random.integers(16, 48, (count, 1))
    ramp = (steps - starts) / widths
    shapes = np.choose(classes[:, None], [np.ones_like(ramp), ramp, 1 - ramp]) * ((ramp >= 0) & (ramp <= 1))
    return shapes * random.normal(6, 1, (count, 1)) + random.normal(0, 0.4, shapes.shape), classes


SERIES, CLASSES = cylinders_bells_funnels(60)
WIDE = pd.DataFrame(SERIES).add_prefix("t")


class Knowing(Scripted):
    """Answers rightly about the two series last drawn, except where `replies` says what to type."""

    def __init__(self, replies=None):
        super().__init__()
        self.replies, self.asked = replies or {}, []

    def ask(self, question):
        a, b = [int(line.split()[1]) for line in self.shown if line.startswith("Series ")][-2:]
        self.asked.append((a, b))
        reply = self.replies.get(len(self.asked), "y" if CLASSES[a - 1] == CLASSES[b - 1] else "n")
        if reply is KeyboardInterrupt:
            raise reply
        return reply


@pytest.fixture
def nothing_is_compared(monkeypatch):
    monkeypatch.setattr(spaces, "_warped_distances", lambda *_: pytest.fail("the series were compared"))


def clusters(out):
    return pd.read_csv(out / "series.csv")["cluster"].tolist()


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("merged", [(0, 1, 2), (0, 1, 1), (0, 0, 1)])
def test_the_same_series_are_clustered_as_each_user_sees_them(distance, merged):
    series, classes = cylinders_bells_funnels(150)
    wanted = np.take(merged, classes)
    assert adjusted_rand_score(wanted, CobrasTS(50, distance, random_state=0).fit_predict(series, wanted)) > 0.9


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("seed", range(6))
def test_no_question_is_wasted_or_forbidden_and_enough_of_them_give_the_labels(distance, seed):
    random = np.random.default_rng(seed)
    series, labels = random.normal(size=(16, 12)), random.integers(-1, 3, 16)
    series[1], series[2] = series[0], 7.0
    budget = int(random.integers(1, 15))
    few, all_ = (CobrasTS(each, distance, random_state=seed).fit(series, labels) for each in (budget, 1000))
    assert few.answers_ == all_.answers_[:budget]
    known = Constraints()
    for a, b, same in all_.answers_:
        assert known.same(a, b) is None
        assert min(labels[a], labels[b]) >= 0
        known.add(a, b, same)
    assert adjusted_rand_score(labels[labels >= 0], all_.labels_[labels >= 0]) == 1


def test_a_user_who_always_says_no_gets_a_bounded_split():
    class Even(spaces.ShapeSpace):
        def cluster(self, members, parts):
            return np.arange(len(members)) * parts // len(members)

    space = Even(cylinders_bells_funnels(512)[0], 0)
    assert len(Refinement(space, lambda *_: False, 20, np.ones(512, bool)).parts) == 64


def test_dtw_equals_the_recurrence_within_its_band():
    space = make_space(np.random.default_rng(0).normal(size=(60, 20)), "dtw", 0.15, None, True, 0)
    for a, b in [(0, 1), (59, 3), (58, 59)]:
        cost = np.full((21, 21), np.inf)
        cost[0, 0] = 0
        for i, j in np.ndindex(20, 20):
            if abs(i - j) < 3:
                step = (space.series[a, i] - space.series[b, j]) ** 2
                cost[i + 1, j + 1] = step + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
        assert space.distances(a, np.array([b])) == pytest.approx(np.sqrt(cost[-1, -1]))


def test_the_shape_distance_is_one_less_the_best_cross_correlation():
    space = make_space(SERIES, "k-shape", 0.1, None, True, 0)
    expected = [1 - np.correlate(each, space.series[0], "full").max() / 64 for each in space.series]
    assert space.distances(0, np.arange(60)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("distance", DISTANCES)
def test_estimator_checks(distance):
    unanswered = "it fits with no answers"
    passes_estimator_checks(CobrasTS(3, distance, random_state=0), check_clustering=unanswered)


def test_the_command_scores_against_labels_with_gaps(write, out):
    path = write(WIDE.assign(kind=[None if row < 6 else "abc"[each] for row, each in enumerate(CLASSES)]))
    done = CliRunner().invoke(app, ["job", JOB, str(path), "--labels", "kind", "--folds", "3", "--out", str(out)])
    assert done.exit_code == 0, done.output
    scores = json.loads((out / "result.json").read_text())["headline"]["scores"]
    assert scores["COBRAS-TS"] > max(0.9, scores["k-means"])
    assert adjusted_rand_score(CLASSES, clusters(out)) > 0.9


def test_the_three_layouts_give_the_same_clusters(run, out):
    table = WIDE.assign(name=range(60), kind=CLASSES)
    readings = table.melt(["name", "kind"]).assign(step=np.arange(64).repeat(60)).sort_values("step", ascending=False)
    lists = [{"name": row, "kind": int(CLASSES[row]), "curve": each.tolist()} for row, each in enumerate(SERIES)]
    found = []
    for source, options in [
        (table, {}),
        (lists, {"values": "curve"}),
        (readings.sort_values("name", kind="stable"), {"value": "value", "time": "step"}),
    ]:
        result = run(JOB, source, id="name", labels="kind", folds=2, questions=10, **options)
        found.append((result["tables"], clusters(out)))
    assert found[0] == found[1] == found[2]


def test_gaps_and_uneven_lengths_are_mended_with_a_warning(run):
    rows = [{"curve": each} for each in ([1, 2, 3, 4], [1, None, 3, 4], [4, 3, 2, 1], [9, 7, 5, 3, 1, 0])]
    assert run(JOB, rows, values="curve")["warnings"] == [
        "1 series are stretched or squeezed to the median length, 4",
        "1 missing values are interpolated",
    ]


def test_levels_count_only_if_they_are_kept():
    high = np.arange(60) % 2
    scores = [
        adjusted_rand_score(high, CobrasTS(8, normalise=each, random_state=0).fit_predict(X, high))
        for X, each in [(SERIES + 50 * high[:, None], True), ((SERIES + 50 * high[:, None]) * 1e6, False)]
    ]
    assert scores[0] < 0.3
    assert scores[1] == 1


def test_series_of_one_shape_are_refused(run):
    with pytest.raises(TailraceError, match=r"the same shape.*--keep-levels"):
        run(JOB, [{"curve": [level, 2 * level, 3 * level]} for level in (1, 7, 30)], values="curve")


@pytest.mark.parametrize("stop", ["q", KeyboardInterrupt])
def test_a_stopped_run_goes_on_as_if_it_had_not_stopped(run, out, stop):
    whole, first, second = Knowing(), Knowing({6: stop}), Knowing()
    run(JOB, WIDE, terminal=whole, questions=12)
    expected = clusters(out)
    out.with_name("out.checkpoint.json").unlink()
    if stop is KeyboardInterrupt:
        with pytest.raises(KeyboardInterrupt):
            run(JOB, WIDE, terminal=first, questions=12)
    else:
        assert run(JOB, WIDE, terminal=first, questions=12)["details"] == {"answers_used": 5, "finished": False}
    assert run(JOB, WIDE, terminal=second, questions=12)["details"] == {"answers_used": 12, "finished": True}
    assert first.asked[:5] + second.asked == whole.asked
    assert clusters(out) == expected


def test_undo_asks_again_and_so_does_a_reply_that_is_no_answer(run):
    user = Knowing({1: "u", 2: "maybe", 4: "undo"})
    result = run(JOB, WIDE, terminal=user, questions=2)
    assert [user.asked.index(pair) for pair in user.asked] == [0, 0, 0, 3, 0, 3]
    assert len(result["tables"]["answers"]) == 2


def test_closing_the_input_at_once_writes_nothing(run, out):
    with pytest.raises(Stopped):
        run(JOB, WIDE, terminal=Scripted())
    assert not out.exists()


def test_answers_go_round_through_the_file_even_if_names_look_like_formulas(run, out):
    table = WIDE.assign(name=[f"={row}" for row in range(60)])
    run(JOB, table, id="name", questions=2)
    for _ in range(2):
        text = (out / "answers.csv").read_text().rstrip()
        a, b = (int(name.removeprefix("'=")) for name in text.splitlines()[-1].split(",")[:2])
        (out / "answers.csv").write_text(text + ("Yes" if CLASSES[a] == CLASSES[b] else "no"))
        result = run(JOB, table, id="name", questions=2, answers=out / "answers.csv")
    assert (result["details"], result["warnings"]) == ({"answers_used": 2, "finished": True}, [])


def test_a_file_may_answer_more_than_is_asked(run, write, out):
    pairs = [{"a": a + 1, "b": b + 1, "same": bool(CLASSES[a] == CLASSES[b])} for a, b in combinations(range(60), 2)]
    result = run(JOB, WIDE, answers=write(pairs, "answers"), questions=40)
    assert result["warnings"][0].startswith("1,730 of the 1,770 answers are about pairs that did not come up")
    assert adjusted_rand_score(CLASSES, clusters(out)) > 0.9


def test_a_pair_is_drawn_on_one_scale():
    rise, flat = sketch(np.array([np.arange(200.0), np.zeros(200)]))
    assert (rise[0][1], rise[0][-1], rise[-1][1]) == (" ", "█", "▁")
    assert set("".join(flat)) == {"│", " ", "▁"}


@pytest.mark.usefixtures("nothing_is_compared")
@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("a,b,same\n1,99,yes\n", "line 2: there is no series '99'"),
        ("a,b,same\n1,2,perhaps\n", "line 2: same: expected yes or no"),
        ("a,b,same\n1,2,yes\n2,3,yes\n3,1,no\n", "line 4: this answer contradicts"),
        ("a,b,alike\n1,2,yes\n", "no column 'same'"),
    ],
)
def test_a_bad_file_of_answers_is_refused_at_once(run, write, answers, message):
    with pytest.raises(TailraceError, match=message):
        run(JOB, WIDE, answers=write(answers, "answers"))


@pytest.mark.usefixtures("nothing_is_compared")
@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (WIDE[:2], {}, "too few series: 2"),
        (WIDE[["t0", "t1"]], {}, "fewer than 3 values; with a row per reading, give --id and --value"),
        (WIDE, {"labels": "kind"}, "no column 'kind'"),
        (WIDE.assign(kind="a"), {"labels": "kind"}, "expected 2 to 100 classes"),
        (WIDE.assign(kind=CLASSES)[:9], {"labels": "kind"}, "too few for 10 folds"),
        (WIDE.assign(name="a"), {"id": "name"}, "also the name of an earlier row"),
        (WIDE.assign(t3="high"), {"features": ["t*"]}, "line 2: t3"),
        ([{"curve": [1, "two", 3]}] * 3, {"values": "curve"}, "expected a list of numbers"),
        (WIDE, {"distance": "k-shape", "keep_levels": True}, "k-shape ignores level and scale"),
        (pd.DataFrame(np.ones((5001, 3))).add_prefix("t"), {}, "limits are 5,000 series"),
    ],
)
def test_unsuitable_input_is_refused_at_once(run, source, options, message):
    with pytest.raises(TailraceError, match=message):
        run(JOB, source, **options)


@pytest.mark.usefixtures("nothing_is_compared")
@pytest.mark.parametrize(
    ("shape", "distance", "message"),
    [((20, 30_000), "dtw", "15,000,000,000 steps"), ((5001, 1000), "k-shape", "limit of 5,000,000")],
)
def test_long_series_are_refused_at_once(shape, distance, message):
    with pytest.raises(Unsuitable, match=message):
        CobrasTS(distance=distance).fit(np.zeros(shape), oracle=lambda *_: True)
