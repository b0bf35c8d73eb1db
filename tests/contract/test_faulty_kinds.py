"""A kind that cannot work is refused by name, and with the cause."""

import re
from importlib.metadata import EntryPoint

import pytest
from pydantic import create_model
from typer.testing import CliRunner

from tailrace.core import plugins
from tailrace.core.errors import InvalidEvent, TailraceError
from tailrace.core.inputs import Input
from tailrace.kinds import load_kind
from tailrace.kinds.faults import PIPELINE_KEYS
from tailrace.runtime.config.json_schemas import shared_schemas
from tailrace.runtime.config.pipeline import CommonSettings
from tailrace.sdk import Answer, Kind, Model, Params, Route
from tailrace_services.cli import app
from tests.runtime.tally import Nothing, Tally, TallyModel, TallySettings

SOUND = {name: getattr(Tally, name) for name in ("settings_type", "event_type", "schemas", "parse", "build")}
Key = create_model("Key", __base__=Params, key=(str, ...))


def route(method, path, handler="sum"):
    return Route(method, path, handler, Key if "{" in path else Nothing, Answer, "")


def model(**methods):
    return {"build": lambda kind: type("Odd", (TallyModel,), methods)(kind.settings)}


def refuse(*_):
    raise InvalidEvent("add", "is not to its taste")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Install a kind with these attributes changed, or left out if None, and run a command on it."""

    def run(command, changes):
        attributes = SOUND | {"prediction_type": Answer} | changes
        kind = type("Odd", (Kind,), {name: value for name, value in attributes.items() if value is not None})
        monkeypatch.setitem(globals(), "Odd", kind)
        monkeypatch.setitem(plugins._offers("tailrace.kinds"), "odd", [EntryPoint("odd", f"{__name__}:Odd", "")])
        (config := tmp_path / "tailrace.yaml").write_text("pipelines: {p: {kind: odd}}")
        result = CliRunner().invoke(app, [command, "-c", str(config)])
        assert isinstance(result.exception, SystemExit | TailraceError | None)
        return result.exit_code, f"{result.output}{result.exception}"

    monkeypatch.setattr("tailrace.runtime.replica.rehearsal.mark_cached", lambda _: None)
    yield run
    load_kind.cache_clear()


@pytest.mark.parametrize("command", ["check", "warm"])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"event_type": None, "prediction_type": None}, "it has no `event_type`"),
        ({"settings_type": None}, "`settings_type` must be a subclass of KindSettings"),
        ({"parse": None, "build": None}, "it does not define `build`, `parse`"),
        ({"settings_type": create_model("S", __base__=TallySettings, topic=(str, ""))}, "its setting `topic`"),
        ({"routes": [route("POST", "/events")]}, "clashes with POST /events"),
        ({"routes": [route("GET", "/{key}")]}, "clashes with GET /history"),
        ({"routes": [route("GET", "/a/{key}"), route("GET", "/a/b")]}, "GET /a/b is hidden by"),
        ({"routes": [route("GET", "/a", "summ")]}, "no method `summ` for the route GET /a"),
        ({"schemas": lambda _: {}}, "`schemas` lacks the stream 'events'"),
        ({"schemas": lambda _: 1 / 0}, "ZeroDivisionError"),
        ({"build": lambda _: 7}, "which is no Model"),
        ({"build": lambda kind: Model(kind.settings)}, "abstract class Model"),
    ],
)
def test_a_kind_that_cannot_work_is_refused(run, command, changes, cause):
    code, said = run(command, changes)
    assert (code, "ok  p" in said) == (1, False)
    assert re.search(f"kind 'odd'.* cannot be used: .*{cause}", said)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"parse": lambda *_: 1 / 0}, "ZeroDivisionError"),
        (model(learn_one=lambda *_: 1 / 0), "ZeroDivisionError"),
        (model(state=lambda _: {"extra": range(1)}), "state()['extra'] is a range"),
    ],
)
def test_warm_fails_for_a_kind_that_crashes(run, changes, cause):
    code, said = run("warm", changes)
    assert (code, "ok  p" in said, "Error: p: the kind 'odd' failed" in said, cause in said) == (1, False, True, True)


def test_warm_only_warns_of_a_kind_that_rejects_made_up_events(run):
    code, said = run("warm", {"parse": refuse})
    assert (code, "ok  p" in said, "Warning: p: the kind 'odd' rejected every" in said) == (0, True, True)


def test_the_settings_schema_leaves_a_broken_kind_out(run):
    run("check", {"settings_type": None})
    assert "'odd'" not in str(shared_schemas()["settings"])


@pytest.mark.parametrize(
    ("path", "params", "cause"),
    [("a", Key, "a slash"), ("/{id}", Key, "Key has no field `id`"), ("/a", create_model("P", by=(str, "")), "`by`")],
)
def test_a_route_that_could_never_answer_is_refused(path, params, cause):
    with pytest.raises(ValueError, match=cause):
        Route("GET", path, "sum", params, Answer, "")


def test_the_reserved_keys_are_the_pipelines_own():
    fields = CommonSettings.model_fields | Input.model_fields
    assert {field.alias or name for name, field in fields.items()} == PIPELINE_KEYS
