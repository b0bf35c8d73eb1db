"""Topics and pipelines as a job's input, and announcements."""

import json
from contextlib import closing

import pytest

from tailrace.brokers.base import TopicSpec
from tailrace.core.errors import TailraceError
from tailrace.core.records import Message
from tailrace.jobs.context import Context, Terminal
from tailrace.jobs.mistakes import read_outcomes
from tailrace.jobs.options import FeatureOptions, InputOptions
from tailrace.jobs.tabular import feature_table
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.storage.journal import read_range
from tailrace.runtime.topics import open_broker, prepare_topics
from tests.support import Feed

WORDS = {"kind": "words", "topic": "posts", "fields": {"text": "body", "time": "at"}, "where": {"lang": "en"}}
PREDICT = {"kind": "predict", "task": "regression", "target": "y", "model": "linear_model.LinearRegression"}


class Cluster:
    def __init__(self, folder, pipeline, **top_level):
        self.folder, self.section = folder, pipeline
        self.settings = parse_settings({"pipelines": {"p": pipeline}, **top_level}, folder)
        self.broker = open_broker(self.settings)
        prepare_topics(self.broker, self.settings, self.settings.pipelines.values())
        self.broker.create([TopicSpec(name, 2, None, 1 << 20) for name in ("posts", "outcomes")])

    def write(self, topic, *values, partition=0):
        with closing(self.broker.writer("test")) as writer:
            writer.commit([Message(topic, json.dumps(each).encode(), partition=partition) for each in values])

    def read(self, topic):
        return list(read_range(self.broker, (topic, 0), 0, self.broker.ends([(topic, 0)])[topic, 0]))

    def context(self, name, **options):
        return Context("any", name, self.folder / "out", InputOptions(**options), self.settings, Terminal())

    def outcomes(self, *events, **options):
        """Learn the events as a node would, and join."""
        self.write("tailrace.p.input", *events)
        self.write("tailrace.p.predictions", *Feed(self.section).process(self.read("tailrace.p.input")))
        context = self.context("p", **options)
        pipeline = context.pipeline
        return read_outcomes(context, self.settings, pipeline, pipeline.kind.supervision()), context.warnings


@pytest.fixture
def cluster(tmp_path):
    made = []
    yield lambda pipeline, **top_level: made.append(Cluster(tmp_path, pipeline, **top_level)) or made[-1]
    for each in made:
        each.broker.close()


def post(year, lang="en"):
    return {"body": f"of {year}", "at": f"{year}-06-01", "lang": lang}


def test_a_pipeline_is_read_through_its_mapping_by_the_events_own_times(cluster):
    words = cluster(WORDS)
    words.write("posts", post(2019), post(2020), post(2020, "de"), {"lang": "en"}, post(2022))
    words.write("tailrace.p.input", {"text": "sent", "time": "2021-01-01"})
    context = words.context("p", since="2020", until="2022")
    assert context.data.records() == [
        {"text": "of 2020", "time": "2020-06-01T00:00:00Z", "lang": "en"},
        {"text": "sent", "time": "2021-01-01T00:00:00Z"},
    ]
    assert "the first at posts:0:3: text" in context.warnings[0]
    assert words.context("tailrace.p.input").data.texts("text") == ["sent"]


def test_the_offsets_of_a_run_repeat_it_after_more_has_come(cluster, either_broker):
    words = cluster(WORDS, **(either_broker.settings() if either_broker else {}))
    words.write("posts", post(2019), post(2020))
    words.write("posts", post(2021), partition=1)
    first = words.context("posts", since="2019")
    assert first.data.texts("body") == ["of 2019", "of 2020", "of 2021"]
    words.write("posts", post(2018))
    assert words.context("posts", offsets=first.sources[0]["offsets"]).data.records() == first.data.records()
    assert words.context("posts", offsets=["0:1-2"]).data.texts("body") == ["of 2020"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nothing", {}, "no file, pipeline or topic 'nothing'"),
        ("posts", {"until": "2001"}, "no events before 2001-01-01"),
        ("posts", {"offsets": ["0:0-99"]}, "posts:0 holds 0-"),
        ("posts", {"offsets": ["7:0-1"]}, "no such partition"),
        ("posts", {"offsets": ["five"]}, "write FIRST-END"),
        ("p", {"offsets": ["0-1"]}, "write TOPIC:PARTITION"),
        (__file__, {"since": "2020"}, "is a file"),
    ],
)
def test_a_range_that_cannot_be_read_is_refused(cluster, name, options, message):
    words = cluster(WORDS)
    words.write("posts", post(2019))
    with pytest.raises(TailraceError, match=message):
        len(words.context(name, **options).data)


def test_predictions_are_joined_with_labels_that_come_at_once_late_or_early(cluster):
    day = "2024-03-0{}".format
    outcomes, warnings = cluster(PREDICT).outcomes(
        {"x": 0, "y": 0, "time": day(1)},
        {"id": "reused", "x": 9, "time": day(1)},
        {"id": "early", "y": 30, "time": day(1)},
        {"id": "reused", "y": 90, "time": day(2)},
        {"x": 1, "y": 10, "time": day(2)},
        {"id": "late", "x": 2, "time": day(2)},
        {"id": "early", "x": 3, "time": day(2)},
        {"id": "reused", "x": 4, "time": day(2)},
        {"id": "never", "x": 5, "time": day(2)},
        {"id": "late", "y": 20, "time": day(4)},
        {"id": "late", "y": -1, "time": day(4)},
        {"id": "reused", "x": 4, "y": 40, "time": day(4)},
        {"x": 6, "y": 60, "time": day(4)},
        since=day(2),
        until=day(3),
    )
    assert (outcomes.features.column("x"), outcomes.targets) == ([1, 2, 3, 4], [10, 20, 30, 40])
    assert warnings == ["1 of 5 predictions have no label yet, and are left out"]


def test_with_by_that_field_is_a_feature_and_labels_find_their_model(cluster):
    outcomes, _ = cluster(PREDICT | {"by": "shop"}).outcomes(
        *({"shop": shop, "x": 0, "y": 0, "time": "2020"} for shop in "ab"),
        *({"id": 1, "shop": shop, "x": 1} for shop in "ab"),
        {"id": 2, "shop": "a", "x": 2},
        {"id": 1, "shop": "a", "y": 10},
        {"id": 1, "shop": "b", "y": 11},
        {"id": 2, "y": 20},
        since="2021",
    )
    assert (outcomes.features.column("shop"), outcomes.targets) == (["a", "b", "a"], [10, 11, 20])


def test_labels_from_their_own_topic_are_joined(cluster):
    pipeline = cluster(PREDICT | {"labels": {"topic": "outcomes", "fields": {"id": "order", "target": "took"}}})
    pipeline.write("outcomes", {"order": 7, "took": 70}, partition=1)
    outcomes, _ = pipeline.outcomes({"x": 0, "y": 0}, {"id": 7, "x": 7})
    assert (outcomes.features.column("x"), outcomes.targets) == ([7], [70])


def test_what_a_pipeline_ignores_is_no_feature_of_a_job(cluster):
    pipeline = cluster(PREDICT | {"ignore": ["leak"]})
    pipeline.write("tailrace.p.input", {"id": 1, "x": 1, "leak": 2, "y": 2})
    assert list(feature_table(pipeline.context("p").data, FeatureOptions(), used=["y"])) == ["x"]


def test_a_failed_run_is_announced_with_its_cause(cluster, run, either_broker):
    words = cluster(WORDS, **(either_broker.settings() if either_broker else {}))
    with pytest.raises(TailraceError):
        run("rule-list", [{"a": 1}], settings=words.settings, target="b")
    started, failed = (json.loads(record.value) for record in words.read(f"{words.settings.node.prefix}.jobs"))
    assert (started["status"], failed["status"], started["id"]) == ("started", "failed", failed["id"])
    assert "has no column 'b'" in failed["summary"]
