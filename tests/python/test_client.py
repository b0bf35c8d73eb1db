"""`tailrace.Client` against a node, and through a proxy that loses answers."""

import inspect
import re
import subprocess
import sys
import threading
import typing
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import httpx
import numpy as np
import pandas as pd
import pytest

import tailrace
from deploy.kafka.broker import free_port
from tailrace.kinds import usable_kinds
from tailrace_services.demo.stage import scenes
from tests.support import Project

KEY = "a-key-that-writes-é"
SCENES = {scene.settings["kind"]: scene for scene in scenes()}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    pipelines = {kind: dict(SCENES[kind].settings) for kind in ("words", "experts")}
    pipelines["recommend"] = {"kind": "recommend", "model": "popular", "challengers": {"b": {"model": "popular"}}}
    pipelines["predict"] = {"kind": "predict", "task": "regression", "target": "y", "model": "linear", "by": "shop"}
    settings = {"pipelines": pipelines, "api_keys": {"write": [KEY]}}
    with Project(tmp_path_factory.mktemp("client"), settings).node() as node:
        yield node.wait_ready()


@pytest.fixture
def client(node):
    with tailrace.Client(node.url, KEY) as client:
        yield client


def test_importing_it_loads_neither_river_nor_numba():
    probe = "import sys, tailrace; tailrace.Client(); print(*{'river', 'numba', 'pandas', 'fastapi'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "\n"


def test_each_route_has_a_method_that_takes_all_its_arguments():
    for route in (route for kind in usable_kinds("tailrace").values() for route in kind.routes):
        method = getattr(tailrace.PipelineClient, route.handler)
        options = typing.get_args(typing.get_type_hints(method).get("options"))
        taken = {*inspect.signature(method).parameters, *(name for each in options for name in each.__optional_keys__)}
        assert set((route.options or route.params).model_fields) <= taken, route.path


def test_every_route_answers_in_its_type(node, client):
    called = set()
    client._nodes._http.event_hooks["request"].append(lambda request: called.add((request.method, request.url.path)))
    shop, words, papers = map(client.pipeline, ("recommend", "words", "experts"))
    shop.send([{"user": user, "item": item} for user in (1, "../a/b?") for item in ("tent", "mug", "map")], wait=True)
    assert shop.recommendations(user="new", n=2, exclude=["mug"], explain=True).items in (
        ["tent", "map"],
        ["map", "tent"],
    )
    shop.send(pd.Series({"user": 17850.0, "item": 5.0}), wait=True)
    assert "5" not in shop.recommendations(user=np.float64(17850)).items
    assert shop.rank(np.array([5.0]), user=1.0).unknown == []
    assert shop.erase(np.float64(17850)) is None
    assert "tent" not in shop.similar("tent").items
    assert shop.rank(["nothing", "mug"], user=7).unknown == ["nothing"]
    assert shop.tuning().tuned is False
    assert shop.experiment().previous is None
    assert "b" in shop.promote("b")
    assert shop.erase("../a/b?") is None
    shop.send([], wait=True)
    assert shop.examples().users == ["1"]
    assert shop.models().live == "b"

    words.send(islice(SCENES["words"].events(), 700), wait=True)
    word = words.examples().words[0]
    assert words.neighbours(word, n=3).word == words.series(word).word == words.contexts(word).word == word
    assert words.changes(n=1).period
    assert words.emerging(sort="score").model_dump() == words.request("GET", "emerging", sort="score")
    assert words.erase("x") is None

    papers.send(islice(SCENES["experts"].events(), 200), wait=True)
    one, other = papers.examples().authors[:2]
    keywords = papers.examples().keywords[:1]
    assert papers.authors(one).authors[0] == papers.publications(one, n=1).author
    assert papers.areas(depth=1).areas
    assert papers.profile(one).levels
    assert len(papers.experts(keywords=keywords, n=2).experts) == 2
    assert papers.assignments(pd.DataFrame({"id": ["s"], "keywords": [keywords]}), per_submission=1).assignments
    assert papers.merge([other], one) is papers.unmerge([other]) is None

    sales = client.pipeline("predict", by="north")
    frame = pd.DataFrame({"shop": "north", "x": np.arange(50.0), "y": np.arange(50) * 2})
    assert sales.send(frame.set_axis(pd.date_range("2020-01-01", periods=50, name="time")), wait=True) == 50
    assert (
        sales.predict({"x": np.float32(3)}).prediction == sales.predict(pd.concat([frame[["x"]]] * 21))[1003].prediction
    )
    assert sales.models(importance=False).live == "main"
    assert sales.tuning().model_dump(mode="json") == sales.request("GET", "tuning")
    sales.send({"shop": "north", "x": "many", "y": 1}, wait=True)
    (letter,) = node.wait(lambda: sales.dead_letters(q="many").dead_letters)
    assert "many" in sales.dead_letter(letter.offset).record
    assert sales.redrive().sent == 1
    assert node.wait(lambda: sales.history(seconds=60).times)
    assert [each.name for each in client.pipelines()] == list(node.project.settings["pipelines"])
    assert client.alerts(type="halted", since=datetime(2020, 1, 1, tzinfo=UTC)) == client.jobs() == []
    with pytest.raises(tailrace.NotFound):
        client.job_report("none")

    for path, operations in node.http.get("/openapi.json").json()["paths"].items():
        pattern = re.sub(r"\{\w+\}", ".+", path)
        for method in operations if path.startswith("/v1") else ():
            assert any(verb == method.upper() and re.fullmatch(pattern, asked) for verb, asked in called), path


def test_errors_have_types_and_the_nodes_words(node, client):
    with pytest.raises(tailrace.NotFound, match="did you mean 'words'"):
        client.pipeline("word").status()
    with pytest.raises(tailrace.BadQuery, match="n"):
        client.pipeline("recommend").recommendations(n=0)
    rows = [{"user": "u", "item": "i", "note": "x" * 600_000}] * 2 + [{"user": "u"}]
    with pytest.raises(tailrace.InvalidEvent, match=r"event 2 of 2: item: is missing.* 1 rows before"):
        client.pipeline("recommend").send(rows)
    with pytest.raises(tailrace.InvalidEvent, match="row 1: expected a mapping"):
        client.pipeline("recommend").send("clicks.csv")
    with pytest.raises(tailrace.TailraceError, match="Send an API key"):
        tailrace.Client(node.url).pipelines()
    with pytest.raises(tailrace.Unavailable, match="does not answer"):
        tailrace.Client(f"http://127.0.0.1:{free_port()}", retry_for=0.2).pipelines()


@contextmanager
def silent_proxy(node):
    """It passes each request on, and never answers."""
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            headers = {name: value.encode("latin-1") for name, value in self.headers.items()}
            passed.append(httpx.post(node.url + self.path, content=body, headers=headers, timeout=60).status_code)
            done.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        passed = []
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", passed
        finally:
            done.set()
            server.shutdown()


def test_a_write_whose_answer_is_lost_is_learned_once_even_across_a_kill(node, client):
    shop, events = client.pipeline("recommend"), [{"user": "ada", "item": "tent"}] * 3
    shop.send([], wait=True)
    before = shop.status().events
    with silent_proxy(node) as (proxy, passed):
        urls = [f"http://127.0.0.1:{free_port()}", proxy, node.url]
        assert tailrace.Client(urls, KEY, timeout=2).pipeline("recommend").send(events, idempotency_key="order-1") == 3
        node.wait(lambda: 202 in passed)
    shop.send([], wait=True)
    assert shop.status().events == before + 3
    node.signal_replica("recommend", 9).wait()
    shop.send(events, idempotency_key="order-1")
    shop.send(events, wait=True)
    assert shop.status().events == before + 6
