"""Runs the scenes on an embedded broker in a temporary folder."""

import asyncio
import importlib
import importlib.util
import json
import shlex
import tempfile
import time
from itertools import islice
from pathlib import Path

import msgspec

from tailrace.core.records import Message
from tailrace.kinds import kind_names
from tailrace.runtime.settings_file import parse_settings
from tailrace_services.demo.scene import Request, Scene
from tailrace_services.node.node import Node
from tailrace_services.node.server import serve

_TICK_SECONDS = 0.2


def scenes() -> list[Scene]:
    modules = (f"{__package__}.{kind}" for kind in kind_names())
    return [importlib.import_module(name).SCENE for name in modules if importlib.util.find_spec(name)]


def run_demo(port: int) -> None:
    pipelines = {scene.pipeline: dict(scene.settings) for scene in scenes()}
    with tempfile.TemporaryDirectory(prefix="tailrace-demo-") as folder:
        settings = parse_settings({"pipelines": pipelines, "retention": "10m"}, Path(folder))
        serve(settings, "127.0.0.1", port, "all", allow_open=False, companion=_play)


async def _play(node: Node, url: str) -> None:
    print("Starting. The first run compiles the learners, which takes a minute or so.", flush=True)
    while not node.started:
        await asyncio.sleep(0.05)
    warm = {scene.pipeline: asyncio.Event() for scene in scenes()}

    async def introduce() -> None:
        for event in warm.values():
            await event.wait()
        print(_introduction(url), flush=True)
        await _print_alerts(node)

    await asyncio.gather(introduce(), *(_feed(node, scene, warm[scene.pipeline]) for scene in scenes()))


async def _feed(node: Node, scene: Scene, warm: asyncio.Event) -> None:
    pipeline, events = node.settings.pipelines[scene.pipeline], scene.events()

    async def send(count: int) -> None:
        documents = await asyncio.to_thread(lambda: [msgspec.json.encode(each) for each in islice(events, count)])
        if documents:
            await node.inbox.write([Message(pipeline.input_topic, each, partition=0) for each in documents])

    await send(scene.warm_up)
    while (await node.status(pipeline)).lag != 0:
        await asyncio.sleep(_TICK_SECONDS)
    warm.set()
    began, sent = time.monotonic(), 0
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        due = int((time.monotonic() - began) * scene.per_second)
        await send(min(due - sent, 5 * scene.per_second))
        sent = due


async def _print_alerts(node: Node) -> None:
    shown = -1
    while True:
        for alert in node.alerts.items():
            if alert.offset > shown:
                shown = alert.offset
                print(f"Alert from {alert.pipeline} ({alert.type}): {alert.message}", flush=True)
        await asyncio.sleep(1)


def _introduction(url: str) -> str:
    lines = ["", "Tailrace is running. All of the demo's data is generated, and nothing is kept when it stops.", ""]
    for scene in scenes():
        lines.append(f"{scene.pipeline} ({scene.settings['kind']}): {scene.about}")
        lines += [f"  {_curl(f'{url}/v1/pipelines/{scene.pipeline}', request)}" for request in scene.requests]
        lines.append("")
    pages = {"Status": "v1/pipelines", "Alerts": "v1/alerts", "Metrics": "metrics", "API docs": "docs"}
    lines += [f"{title:<9} {url}/{path}" for title, path in pages.items()]
    return "\n".join([*lines, "", "Alerts are printed here as they come. Ctrl-C stops the demo.", ""])


def _curl(base: str, request: Request) -> str:
    body = [] if request.body is None else ["-H", "content-type: application/json", "-d", json.dumps(request.body)]
    return shlex.join(["curl", base + request.path, *body])
