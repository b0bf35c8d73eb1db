"""Plays the scenes: on a node of their own in a temporary folder, or to nodes that run elsewhere."""

import asyncio
import contextlib
import json
import shlex
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import SettingsError
from tailrace.core.records import Message
from tailrace.kinds import usable_kinds
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.sending import Sender
from tailrace.runtime.topics import open_broker, prepare_topics
from tailrace.sdk.scene import Request, Scene
from tailrace_services.node.node import Node
from tailrace_services.node.server import serve

_TICK_SECONDS = 0.2


def scenes() -> list[Scene]:
    return [scene for kind in usable_kinds().values() if (scene := kind.guide.scene())]


def run_demo(port: int, settings: Settings | None) -> None:
    """Run these settings, or else the scenes' own. Generated events never reach a real broker or a real state."""
    pipelines = {scene.pipeline: dict(scene.settings) for scene in scenes()}
    with tempfile.TemporaryDirectory(prefix="tailrace-demo-") as folder:
        settings = settings or parse_settings({"pipelines": pipelines, "retention": "10m"}, Path(folder))
        play = partial(_play, _cast(settings))
        node = settings.node.model_copy(update={"kafka": None, "state": folder, "state_options": {}})
        serve(replace(settings, node=node), "127.0.0.1", port, "all", allow_open=False, companion=play)


def _cast(settings: Settings) -> list[Scene]:
    """Return the scenes for which there is a pipeline of their name and kind."""
    kinds = {name: pipeline.common.kind for name, pipeline in settings.pipelines.items()}
    if cast := [scene for scene in scenes() if kinds.get(scene.pipeline) == scene.settings["kind"]]:
        return cast
    wanted = ", ".join(f"{scene.pipeline} ({scene.settings['kind']})" for scene in scenes())
    raise SettingsError(f"The settings have none of the demo's pipelines: {wanted}")


def feed_demo(settings: Settings) -> None:
    """Write each scene's events to its pipeline, until interrupted."""
    cast = [(scene, settings.pipelines[scene.pipeline]) for scene in _cast(settings)]
    broker = open_broker(settings)
    prepare_topics(broker, settings, [pipeline for _, pipeline in cast])
    stopping = _stop_requests()
    with contextlib.ExitStack() as senders:
        feeds = [
            (senders.enter_context(Sender(broker, pipeline)), _batches(scene, pipeline, _written(broker, pipeline)))
            for scene, pipeline in cast
        ]
        print(f"Writing generated events to {', '.join(each.name for _, each in cast)}. Ctrl-C stops.", flush=True)
        while not stopping.is_set():
            for sender, batches in feeds:
                for message in next(batches):
                    sender.add(message)
                sender.flush()
            time.sleep(_TICK_SECONDS)


def _stop_requests() -> threading.Event:
    """Note the first signal, since Kafka's client mishandles an interrupt in a commit. A second ends the process."""
    stopping = threading.Event()

    def note(number: int, _frame: object) -> None:
        stopping.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, note)
    return stopping


def _written(broker: Broker, pipeline: Pipeline) -> int:
    """Transaction markers take offsets too, so a feeder that restarts skips some events but repeats none."""
    partition = (pipeline.input_topic, 0)
    return broker.ends([partition])[partition]


def _batches(scene: Scene, pipeline: Pipeline, skipped: int = 0) -> Iterator[list[Message]]:
    """Yield the warm-up, and from then on what has come due since the last batch."""
    events = islice(scene.events(), skipped, None)

    def take(count: int) -> list[Message]:
        return [Message(pipeline.input_topic, msgspec.json.encode(each), partition=0) for each in islice(events, count)]

    yield take(max(scene.warm_up - skipped, 1))
    began, sent = time.monotonic(), 0
    while True:
        due = int((time.monotonic() - began) * scene.per_second)
        yield take(min(due - sent, 5 * scene.per_second))
        sent = due


async def _play(cast: list[Scene], node: Node, url: str) -> None:
    print("Starting. The first run compiles the learners, which takes a minute or so.", flush=True)
    while not node.started:
        await asyncio.sleep(0.05)
    # The scenes start together with the introduction, so that none is over while another's learner still compiles.
    warm = asyncio.Barrier(len(cast) + 1)

    async def introduce() -> None:
        await warm.wait()
        print(_introduction(cast, url), flush=True)
        await _print_alerts(node)

    await asyncio.gather(introduce(), *(_feed(node, scene, warm) for scene in cast))


async def _feed(node: Node, scene: Scene, warm: asyncio.Barrier) -> None:
    pipeline = node.settings.pipelines[scene.pipeline]
    batches = _batches(scene, pipeline)

    async def send() -> None:
        if messages := await asyncio.to_thread(lambda: next(batches)):
            await node.inbox.write(messages)

    await send()
    while (await node.status(pipeline)).lag != 0:
        await asyncio.sleep(_TICK_SECONDS)
    await warm.wait()
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        await send()


async def _print_alerts(node: Node) -> None:
    shown = -1
    while True:
        for alert in node.alerts.find(after=shown) if node.alerts.loaded.is_set() else ():
            shown = alert.offset
            print(f"Alert from {alert.pipeline} ({alert.type}): {alert.message}", flush=True)
        await asyncio.sleep(1)


def _introduction(cast: list[Scene], url: str) -> str:
    lines = ["", "Tailrace is running. All of the demo's data is generated, and nothing is kept when it stops.", ""]
    for scene in cast:
        lines.append(f"{scene.pipeline} ({scene.settings['kind']}): {scene.about}")
        lines += [f"  {_curl(f'{url}/v1/pipelines/{scene.pipeline}', request)}" for request in scene.requests]
        lines.append("")
    pages = {"Console": "", "Status": "v1/pipelines", "Alerts": "v1/alerts", "Metrics": "metrics", "API docs": "docs"}
    lines += [f"{title:<9} {url}/{path}" for title, path in pages.items()]
    return "\n".join([*lines, "", "Alerts are printed here as they come. Ctrl-C stops the demo.", ""])


def _curl(base: str, request: Request) -> str:
    body = [] if request.body is None else ["-H", "content-type: application/json", "-d", json.dumps(request.body)]
    return shlex.join(["curl", base + request.path, *body])
