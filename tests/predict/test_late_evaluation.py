import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import BadFile, SettingsError
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.engine.evaluating import open_evaluation
from tailrace.runtime.engine.lateness import Lateness
from tests.support import Project

START = 1_700_000_000
PIPELINE = {"kind": "predict", "task": "regression", "target": "y", "model": ["linear_model.LinearRegression"]}


def write(path, content):
    path.write_text(content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content))
    return str(path)


def run(folder, events, *, column=None, delay=None, labels=None, at_once=1000, pipeline=PIPELINE, **more):
    config = parse_settings({"pipelines": {"p": pipeline | more}}, Path())
    chosen, messages, rejected = config.pipeline("p"), [], []
    lateness = Lateness.of(column, delay, labels and write(folder / "labels", labels))
    path = write(folder / "events", events)
    opened = open_evaluation(
        chosen, config.node, path, messages.append, lambda *line: rejected.append(line), None, lateness
    )
    with opened as (evaluation, file):
        evaluation.run(file, at_once)
        result = evaluation.result(0)
    predictions = [json.loads(each.value) for each in messages if each.topic == chosen.predictions_topic]
    said = [(each["id"], each["prediction"]) for each in predictions]
    return result | {"said": said, "lines": rejected, "fates": {k: v for k, v in result.get("labels", {}).items() if v}}


def hourly(count, hours_late=3):
    return [
        {"id": f"r{n}", "time": START + 3600 * n, "x": n % 3, "y": n % 5, "known": START + 3600 * (n + hours_late)}
        for n in range(count)
    ]


def only(rows, *names):
    return [{name: row[name] for name in names if name in row} for row in rows]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(1, 20), st.integers(-9, 9), st.booleans()), min_size=1),
    st.sampled_from([1, 3, 1000]),
    st.sampled_from([{}, {"by": "shop"}]),
)
def test_each_way_equals_a_topic_with_the_labels_where_they_arrive(tmp_path_factory, draws, at_once, by):
    folder, rows, now = tmp_path_factory.mktemp("late"), [], START
    for n, (gap, lag, y, comes) in enumerate(draws):
        now += gap
        row = {"id": f"r{n}", "time": now, "shop": n % 2, "x": y % 3, "y": y}
        rows.append(row | {"known": now + lag if comes or not n else None})
    events, labels = only(rows, "id", "time", "shop", "x"), [row for row in rows if row["known"]]
    arriving = [{"id": row["id"], "time": row["known"], "y": row["y"]} for row in labels]
    topic = run(folder, sorted(arriving + events, key=lambda each: each["time"]), **by)
    ways = [
        {"events": rows, "column": "known"},
        {"events": events, "labels": arriving},
        {"events": events, "labels": only(labels, "id", "known", "y"), "column": "known"},
        {"events": only(rows, *events[0], "known"), "labels": only(rows[::-1], "id", "y"), "column": "known"},
    ]
    for way in ways:
        found = run(folder, at_once=at_once, **way, **by)
        assert (found["said"], found["metrics"]) == (topic["said"], topic["metrics"])
        assert (found["labels"]["scored"], found["labels"]["never_came"]) == (len(labels), len(rows) - len(labels))


def test_a_delay_in_time_or_in_rows_equals_the_column_and_rows_need_no_id(tmp_path):
    rows = hourly(30)
    expected = run(tmp_path, only(rows, "time", "x", "y", "known"), column="known")
    assert expected["said"][0][0] is None
    assert expected["sizes"]["features"] == run(tmp_path, only(rows, "time", "x", "y"))["sizes"]["features"]
    for delay in ("3h", "3rows"):
        assert run(tmp_path, only(rows, "time", "x", "y"), delay=delay)["said"] == expected["said"]


def test_a_prediction_is_scored_as_published(tmp_path):
    rows = only(hourly(30), "id", "x", "y")
    result = run(tmp_path, rows, delay="7rows")
    errors = [abs(said - row["y"]) for (_, said), row in zip(result["said"], rows, strict=True) if said is not None]
    assert result["metrics"]["mae"] == pytest.approx(sum(errors) / len(errors))
    assert result["metrics"]["mae"] != run(tmp_path, rows)["metrics"]["mae"]


def test_every_label_of_a_file_is_accounted_for(tmp_path):
    rows = hourly(10)
    labels = [{"id": row["id"], "time": row["known"], "y": 1} for row in rows[:6]]
    labels[0]["time"] += 86_400
    labels[5]["time"] = rows[5]["time"] - 60
    labels += [labels[1], labels[2] | {"id": "stranger"}, {"id": "r9", "time": START, "y": "many"}]
    config = PIPELINE | {"labels": {"wait": "5h"}}
    result = run(tmp_path, only(rows, "id", "time", "x"), labels=labels[::-1], pipeline=config)
    assert result["fates"] == {
        "scored": 5,
        "too_late": 1,
        "never_came": 4,
        "unmatched": 1,
        "repeated": 1,
        "rejected": 1,
    }
    assert [line for line, _ in result["lines"]] == [1]
    assert "1 labels are dated no later than their rows" in " ".join(result["warnings"])

    undated = only(labels[:-1], "id", "y")
    result = run(tmp_path, only(rows, "id", "time", "x"), labels=undated, delay="1h")
    assert result["fates"] == {"scored": 6, "never_came": 4, "unmatched": 1, "repeated": 1}


def test_the_order_of_day_and_month_is_settled_from_the_labels_own_column(tmp_path):
    labels = "id,known,y\nr1,15/11/2023 09:00,2\nr2,01/12/2023 09:00,2\n"
    config = PIPELINE | {"labels": {"wait": "30d"}}
    result = run(tmp_path, only(hourly(3), "id", "time", "x"), labels=labels, column="known", pipeline=config)
    assert (result["fates"], result["warnings"]) == ({"scored": 2, "never_came": 1}, [])


def test_a_label_before_its_row_is_named_and_the_row_is_still_predicted(tmp_path):
    rows = hourly(5)
    rows[2]["known"] = START
    result = run(tmp_path, rows, column="known")
    [(line, reason)] = result["lines"]
    assert (line, len(result["said"]), result["fates"]) == (3, 5, {"scored": 4, "never_came": 1, "rejected": 1})
    assert "known: 2023-11-14T22:13:20Z is before the row's time" in reason


def test_a_refused_row_takes_its_label_with_it(tmp_path):
    rows = hourly(8)
    rows[2]["x"] = "two"
    for at_once in (1, 1000):
        result = run(tmp_path, rows, column="known", at_once=at_once)
        assert (result["rejected"], result["fates"]) == (1, {"scored": 7})


def test_a_short_wait_and_an_unsorted_file_are_warned_of(tmp_path):
    rows = hourly(10)
    rows[0]["known"] += 10 * 86_400
    assert "Raise `labels.wait` to 11d" in run(tmp_path, rows, column="known")["warnings"][0]
    rows = hourly(10)
    [warning] = run(tmp_path, rows[1:] + rows[:1], column="known")["warnings"]
    assert warning.startswith("1 rows were predicted with labels from after their own time")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"column": "knwon"}, BadFile, "no column 'knwon'.*known"),
        ({"column": "known", "delay": "1h"}, SettingsError, "give one of them"),
        ({"delay": "soon"}, SettingsError, "no delay"),
        ({"delay": "48"}, SettingsError, "48rows, 48s"),
        ({"delay": "14d"}, SettingsError, "waits only 7d.*wait: 14d"),
        ({"column": "known", "pipeline": PIPELINE | {"labels": {"wait": "1h"}}}, BadFile, "`labels.wait` to 3h"),
        ({"column": "known", "events": hourly(5, -1)}, BadFile, "no label was scored.*5 rejected"),
        ({"delay": "1h", "events": "x,y\n1,2\n"}, BadFile, "no times.*48rows"),
        ({"labels": "id,y\nr1,2\n"}, BadFile, "labels have no times"),
        ({"labels": f"id,time,y\nother,{START},2\n"}, BadFile, "found no row with their id"),
        ({"labels": "id,known,y\nr1,45245.5,2\n", "column": "known"}, BadFile, "set `time_format` to excel"),
        ({"delay": "1h", "pipeline": {"kind": "recommend"}}, SettingsError, "has no labels"),
    ],
)
def test_a_mistake_is_named(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        run(tmp_path, **{"events": hourly(5)} | options)


def test_the_command_says_what_became_of_the_labels(tmp_path):
    project = Project(tmp_path, {"pipelines": {"p": PIPELINE}})
    write(tmp_path / "events.jsonl", only(hourly(5), "id", "time", "x"))
    write(tmp_path / "labels.csv", f"id,y,known\nr1,2,{START + 9000}\nr2,many,{START + 9000}\n")
    flags = ["--labels", "labels.csv", "--label-time", "known", "--report", "page.html"]
    result = project.cli("evaluate", "p", "events.jsonl", *flags)
    assert "Labels: 1 scored, 0 too late, 4 never came, 0 unmatched, 0 repeated, 1 rejected" in result.stdout
    assert "labels.csv, line 3: y: expected a number" in result.stderr
    assert "labels_never_came" in (tmp_path / "page.html").read_text()
