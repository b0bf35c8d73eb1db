"""What every kind's model promises. A kind joins by listing its cases in `tests/cases`."""

import contextlib
import json
import os
import random
import subprocess
import sys
from functools import cache

import msgspec
import pytest

from tailrace.core.errors import BadQuery, NotFound
from tailrace.kinds import kind_names
from tailrace.runtime.engine.models import new_models
from tailrace_services.environment import DETERMINISTIC
from tests.cases import all_cases
from tests.support import Feed

CASES = {case.name: case for case in all_cases()}


@pytest.fixture(params=CASES.values(), ids=[f"{case.settings['kind']}-{name}" for name, case in CASES.items()])
def case(request):
    return request.param


@cache
def in_one_batch(name):
    feed = Feed(CASES[name].settings)
    feed.send(*CASES[name].streams())
    return feed


def assert_same(feed, reference):
    assert feed.predictions == reference.predictions
    assert feed.alerts == reference.alerts
    assert feed.digest() == reference.digest()


def ask_everything(feed, case):
    for handler, params in case.queries:
        with contextlib.suppress(NotFound, BadQuery):
            feed.query(handler, **params)
    feed.models.report()


@pytest.fixture(scope="module")
def continuations(request, tmp_path_factory):
    """Two processes serve all the selected cases, since starting one takes seconds.

    The first compiles its kernels and the second loads them, as a node does at its first start and at its next.
    """
    folder = tmp_path_factory.mktemp("continuations")
    asking = (item for item in request.session.items if "continuations" in getattr(item, "fixturenames", ()))
    names = [item.callspec.params["case"].name for item in asking]
    env = os.environ | DETERMINISTIC | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    for action in ("unbroken", "restored"):
        command = [sys.executable, "-m", "tests.contract.continuation", action, folder, *names]
        subprocess.run(command, env=env, cwd=request.config.rootpath, check=True)
    return folder


def test_every_kind_has_cases_with_names_of_their_own():
    assert {case.settings["kind"] for case in CASES.values() if case.crash} == set(kind_names())
    assert len(CASES) == len(all_cases())


def test_a_restored_model_continues_bit_for_bit_in_another_process(case, continuations):
    unbroken, restored = (
        json.loads((continuations / f"{case.name}.{way}").read_text()) for way in ("unbroken", "restored")
    )
    assert restored == unbroken


def test_batch_boundaries_and_snapshots_change_nothing(case):
    feed, events, chance = Feed(case.settings), case.streams(), random.Random(1)
    while events:
        size = chance.choice([1, 7, 60, 300])
        feed.send(*events[:size])
        feed.snapshot()
        events = events[size:]
    assert_same(feed, in_one_batch(case.name))


def test_queries_change_nothing(case):
    feed, events = Feed(case.settings), case.streams()
    for start in range(0, len(events), 97):
        ask_everything(feed, case)
        feed.send(*events[start : start + 97])
    ask_everything(feed, case)
    assert_same(feed, in_one_batch(case.name))


def test_the_queries_cover_every_route(case):
    assert {handler for handler, _ in case.queries} == {
        route.handler for route in Feed(case.settings).pipeline.kind.routes
    }


def test_a_rejected_event_changes_nothing(case):
    feed, events = Feed(case.settings), case.streams()
    half = len(events) // 2
    feed.send(*events[:half])
    before = len(feed.dead_letters)
    feed.send(*case.invalid)
    assert len(feed.dead_letters) - before == len(case.invalid) > 0
    feed.offset = half
    feed.send(*events[half:])
    assert_same(feed, in_one_batch(case.name))


def test_replaying_the_journal_quietly_gives_the_same_state(case):
    leader = in_one_batch(case.name)
    follower = Feed(case.settings)
    for step in follower.models.decode_steps(msgspec.msgpack.encode(leader.steps)):
        follower.models.learn(step, True)
    assert follower.digest() == leader.digest()
    assert follower.models.report() == leader.models.report()


def test_an_untrained_model_can_be_restored(case):
    feed = Feed(case.settings)
    feed.restore(feed.snapshot())
    feed.send(*case.streams())
    assert_same(feed, in_one_batch(case.name))


def test_settings_survive_the_journal(case):
    settings = Feed(case.settings).pipeline.model_settings
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(settings), type=type(settings))
    assert stored == settings
    assert new_models(stored).kind.settings.model_dump(mode="json", by_alias=True) == settings.options


def test_predictions_are_as_the_kind_declares(case):
    feed = in_one_batch(case.name)
    declared = feed.pipeline.kind.prediction_type
    for prediction in feed.predictions[-50:]:
        assert prediction.keys() - {"pipeline", "time", "input", "by", "output_id"} <= declared.model_fields.keys()
        declared.model_validate(prediction)


@pytest.mark.parametrize("kind", kind_names())
def test_declaring_a_kind_imports_no_heavy_library(kind):
    probe = f"import sys, tailrace.kinds.{kind}; print(*{{'river', 'numba', 'scipy'}} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "\n"
