"""Times the console's pages in Chromium, with 90 days of history and 100,000 dead letters on Apache Kafka.

python -m benchmarks.console_pages
"""

import json
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from playwright.sync_api import Browser, sync_playwright

from rig.harness import Node, Project
from rig.local_kafka import LocalKafka, local_kafka, unique
from tailrace.runtime.envelopes import AlertRecord
from tailrace.runtime.topics import HISTORY
from tailrace_services.feeds.history import Sample

LETTERS, ALERTS, RUNS = 100_000, 20_000, 5
CHARTS = "document.querySelectorAll('.timeline').length == 3"
PAGES = {
    "": "document.querySelector('.spark .line')",
    "pipelines/shop": CHARTS,
    "pipelines/shop?span=90d": CHARTS,
    "pipelines/shop?span=90d&axis=event_time": CHARTS,
    "pipelines/shop/try": "document.querySelector('.ranking a')",
    "alerts": "document.querySelector('.feed li')",
    "alerts?type=halted": "document.querySelector('.feed li')",
    "dead-letters": "document.querySelector('.causes li')",
    "pipelines/shop/dead-letters": "document.querySelector('.letters li')",
    "pipelines/shop/dead-letters?before=100": "document.querySelector('.letters li')",
    "pipelines/shop/dead-letters?q=customer-54321": "document.querySelector('.letters li')",
    "jobs": "document.querySelector('.empty')",
}


def clicks(topic: str) -> Iterator[dict[str, Any]]:
    for number in range(LETTERS):
        bad = {"user": f"customer-{number}", "page": "/shop/kitchen/kettles?" + "filter=red&" * 25}
        bad |= [{}, {"item": [number]}, {"item": "kettle", "time": f"day {number}"}][number % 3]
        yield {"topic": topic, "value": json.dumps(bad)}
        if number % 10 == 0:
            yield {"topic": topic, "value": json.dumps({"user": f"u{number % 990}", "item": f"i{number % 710}"})}


def past(prefix: str, metrics: list[str]) -> Iterator[dict[str, Any]]:
    now, noise = round(time.time() * 1000), random.Random(0).random
    for partition, (step, kept) in enumerate(HISTORY):
        for ms in range(now - 1000 * kept, now, 1000 * step):
            sample = Sample(ms, 1, ms, (ms - now) // 10**6 + 8000, 0, {name: 0.3 + noise() / 20 for name in metrics})
            value = msgspec.msgpack.encode(sample)
            yield {"topic": f"{prefix}.history", "partition": partition, "key": "shop", "value": value}
    for number in range(ALERTS):
        kind = "feature_drift" if number else "halted"
        alert = AlertRecord(str(number), "shop", kind, "item", "It moved.", 0, 1, "2026-03-01T00:00:00Z", None, {})
        yield {"topic": f"{prefix}.alerts", "value": msgspec.json.encode(alert)}


def fill(kafka: LocalKafka, node: Node) -> float:
    """Return how long a restarted node takes to read it all."""
    settings = node.project.settings
    kafka.produce(clicks(settings["pipelines"]["shop"]["topic"]))
    metrics = node.wait_status("shop", 300, open_dead_letters=LETTERS, lag=0)["metrics"]
    node.stop()
    kafka.produce(past(settings["prefix"], list(metrics)))
    began = time.perf_counter()
    node.start().wait_status("shop", open_dead_letters=LETTERS, role="leader")
    return time.perf_counter() - began


def load(browser: Browser, node: Node, address: str) -> list[float]:
    """Open the address in new tabs, of which the first has an empty cache."""
    context, took = browser.new_context(), []
    for _ in range(1 + RUNS):
        page = context.new_page()
        page.goto(f"{node.url}/#/{address}", wait_until="commit")
        took.append(page.wait_for_function(f"() => ({PAGES[address]}) && performance.now()").json_value() / 1000)
        page.close()
    context.close()
    return took


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, local_kafka() as kafka, sync_playwright() as playwright:
        shop = {"kind": "recommend", "model": "popular", "topic": kafka.create(unique("clicks"))}
        with Project(Path(folder), {"pipelines": {"shop": shop}} | kafka.settings()).node() as node:
            print(f"A restarted node has read everything after {fill(kafka, node.wait_ready()):.1f} s.")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            for address in PAGES:
                first, *later = load(browser, node, address)
                print(f"{address or '(overview)':<46} {statistics.median(later):.2f} s; {first:.2f} s with no cache")


if __name__ == "__main__":
    main()
