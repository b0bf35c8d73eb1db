"""python -m benchmarks.race DATA_DIR PEERS_PYTHON [PART ...] [--earlier PYTHON]

PEERS_PYTHON has `peers.txt` installed, and `--earlier` has an earlier Tailrace, which then races too.
`make bench` sets up the peers and runs the default parts.
"""

import argparse
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.predict_streams import BIKES
from benchmarks.race.latency import under_load
from benchmarks.race.track import Track, finish, predictions, rows, steady_rate
from benchmarks.recommend_data import MOVIELENS, REPEATS, RETAIL, path_of
from rig.local_kafka import local_kafka

HERE = Path(__file__).resolve().parent
DEFAULT = {"kind": "predict", "task": "regression", "target": "y"}
RIVER = DEFAULT | {"model": ["preprocessing.StandardScaler", "linear_model.LinearRegression"]}
LINEAR = DEFAULT | {"model": "linear"}
BLEND = {"kind": "recommend"}
BARE = [sys.executable, HERE / "bare_peer.py"]
ROUNDS = 3
PARTS = "main_job bare quix blend recommenders default_model latency linear_latency restart two_nodes send"


class Race:
    def __init__(self, track: Track, data: Path, peers_python: Path, earlier: Path | None) -> None:
        self._track, self._data, self._peers_python, self._earlier = track, data, peers_python, earlier

    @cached_property
    def _movies(self) -> list[dict[str, str]]:
        return [{"user": row["user"], "item": row["item"]} for row in rows(self._data / "movielens-1m-fives.csv.gz")]

    @cached_property
    def _timings(self) -> list[dict[str, float]]:
        """SGEMM, shuffled, since in the file's order River's default rate diverges."""
        table = rows(self._data / "sgemm.csv.gz")
        random.Random(0).shuffle(table)
        return [{k: int(v) for k, v in row.items() if "Run" not in k} | {"y": float(row["Run1 (ms)"])} for row in table]

    @cached_property
    def _movie_topic(self) -> str:
        return self._track.fill(self._movies)

    def _blend_rate(self) -> float:
        return self._track.tailrace(BLEND | {"topic": self._movie_topic}, len(self._movies))

    def _then_and_now(self, name: str, pipeline: Mapping[str, Any], count: int) -> dict[str, Callable[[], float]]:
        run = partial(self._track.tailrace, pipeline, count)
        return ({f"{name}, earlier": partial(run, self._earlier)} if self._earlier else {}) | {name: run}

    def main_job(self) -> None:
        purchases = rows(self._data / "online-retail.csv.gz")
        topic = self._track.fill(purchases, partitions=4, key="user")
        with self._track.project(p=BLEND | {"repeats": True, "topic": topic}) as project, project.node() as node:
            node.wait_ready()
            answers, users = Counter[int](), random.Random(0)
            while (status := node.status("p"))["events"] < len(purchases):
                path = f"/v1/pipelines/p/recommendations?user={users.choice(purchases)['user']}"
                answers[node.http.get(path).status_code] += 1
                time.sleep(0.1)
            published = project.tail("p")
            rate = self._track.rate(predictions(project, "p"), len(purchases))
        inputs = {tuple(each["input"].values()) for each in published}
        print(f"main job: {len(published):,} predictions for {len(inputs):,} distinct inputs, {rate:,.0f} a second;")
        print(f"  REST answers by status {dict(answers)}; hit rate at 20 {status['metrics']['hit_rate@20']:.3f}")

    def quix(self) -> None:
        topic, count = self._track.fill(self._timings), len(self._timings)
        _in_turns(
            {
                "Quix Streams": lambda: self._track.peer(
                    [self._peers_python, HERE / "quix_peer.py", topic], count, "y"
                ),
                **self._then_and_now("River's scaler and linear regression", RIVER | {"topic": topic}, count),
                "linear": lambda: self._track.tailrace(LINEAR | {"topic": topic}, count),
                "linear, tuned": lambda: self._track.tailrace(LINEAR | {"topic": topic, "tune": True}, count),
            }
        )

    def blend(self) -> None:
        for stream in (RETAIL, MOVIELENS):
            events = [row | {"time": int(row["time"])} for row in rows(path_of(self._data, stream))]
            pipeline = BLEND | {"repeats": REPEATS[stream], "topic": self._track.fill(events)}
            visits = partial(self._track.unanswered, pipeline | {"publish": "visits"}, len(events))
            _in_turns(self._then_and_now(stream, pipeline, len(events)) | {f"{stream}, publish: visits": visits})

    def recommenders(self) -> None:
        for model, count in (("popular", len(self._movies)), ("isgd", 100_000)):
            topic = self._track.fill(self._movies[:count])
            _in_turns(self._then_and_now(model, BLEND | {"model": model, "topic": topic}, count))

    def default_model(self) -> None:
        events = [x | {"y": y} for x, y in BIKES.rows(self._data)] * 3
        _in_turns(self._then_and_now("default model", DEFAULT | {"topic": self._track.fill(events)}, len(events)))

    def bare(self) -> None:
        topic, count = self._track.fill(self._movies * 3), len(self._movies) * 3
        _in_turns(
            {
                "a bare loop": lambda: self._track.peer([*BARE, topic], count),
                "popular": lambda: self._track.tailrace(BLEND | {"model": "popular", "topic": topic}, count),
            }
        )

    def latency(self) -> None:
        queries = [f"/v1/pipelines/p/recommendations?user={event['user']}" for event in self._movies[:50_000:50]]
        self._under_load("blend", BLEND, self._movies, self._blend_rate(), queries)

    def linear_latency(self) -> None:
        topic, count = self._track.fill(self._timings), len(self._timings)
        capacity = median(self._track.tailrace(LINEAR | {"topic": topic}, count) for _ in range(ROUNDS))
        queries = [("/v1/pipelines/p/predict", event) for event in self._timings[:1000]]
        self._under_load("linear", LINEAR, self._timings, capacity, queries)

    def _under_load(self, name: str, pipeline: Mapping[str, Any], events: list, capacity: float, queries: list) -> None:
        for rate in [capacity / 2, capacity / 4] * ROUNDS:
            waits = under_load(self._track, pipeline, events, rate, queries)
            print(f"{name} at {rate:,.0f} events a second, in ms:", waits, flush=True)

    def restart(self) -> None:
        users, chance = 1_000_000, random.Random(0)
        topic = self._track.fill({"user": user, "item": chance.randrange(100)} for user in range(users))
        pipeline = {"kind": "recommend", "model": "isgd", "factors": 270, "publish": False, "topic": topic}
        with self._track.project(p=pipeline) as project, project.node() as node:
            finish(node, "p", users)
            node.stop()
            size = max(path.stat().st_size for path in project.folder.rglob("*.snapshot")) / 2**30
            began = time.monotonic()
            node.start().wait(lambda: node.http.get("/v1/pipelines/p/recommendations?user=1").is_success)
            print(f"restart: {size:.2f} GiB of state, answering after {time.monotonic() - began:.1f} s,", end=" ")
            print(f"with {node.resident_mib():,.0f} MiB in use")

    def two_nodes(self) -> None:
        events = self._movies[:80_000]
        rates = []
        for count in (1, 2):
            pipeline = BLEND | {"topic": (topic := self._track.fill([]))}
            with self._track.project(a=pipeline, b=pipeline) as project, ExitStack() as stack:
                nodes = [stack.enter_context(project.node("--role", "learn")) for _ in range(count)]
                if count == 1:
                    os.sched_setaffinity(nodes[0].process.pid, {0})

                def led(node):
                    return [name for name in "ab" if node.status(name)["role"] == "leader"]

                nodes[0].wait(lambda nodes=nodes, count=count: all(len(led(node)) == 2 // count for node in nodes))
                self._track.append(topic, events)
                for node in nodes:
                    for name in led(node):
                        finish(node, name, len(events))
                stamps = [each for name in "ab" for each in self._track.stamps(predictions(project, name), len(events))]
                rates.append(steady_rate(sorted(stamps)))
        one, two = rates
        print(f"two blend pipelines: {two:,.0f} events a second on two nodes, {one:,.0f} on one core: {two / one:.2f}")

    def send(self) -> None:
        file = self._data.resolve() / "online-retail.csv.gz"
        count = len(rows(file))
        with self._track.project(p=BLEND) as project:
            for broker, settings in (("Kafka", project.settings), ("embedded", {"pipelines": {"p": BLEND}})):
                project.configure(settings)
                began = time.monotonic()
                project.cli("send", "p", file)
                print(f"send to {broker}: {count / (time.monotonic() - began):,.0f} rows a second")

    def memory(self) -> None:
        """Ten million events, with users and items that keep turning over."""
        pipeline = {"kind": "recommend", "model": "popular", "n": 3, "max_users": 100_000, "max_items": 20_000}
        topic, chance, million = self._track.fill([]), random.Random(0), 1_000_000
        with self._track.project(p=pipeline | {"topic": topic}) as project, project.node() as node:
            for done in range(0, 10 * million, million):
                numbers = range(done, done + million)
                self._track.append(topic, ({"user": n // 5, "item": n // 40 + chance.randrange(500)} for n in numbers))
                finish(node, "p", done + million)
                print(f"memory after {done + million:,} events: replica {node.resident_mib():.0f} MiB", flush=True)


def _in_turns(contenders: Mapping[str, Callable[[], float]]) -> None:
    """Compare each with the first. They take turns, because a shared machine's speed wanders."""
    rounds = [[measure() for measure in contenders.values()] for _ in range(ROUNDS)]
    for place, name in enumerate(contenders):
        ratios = ", ".join(f"{rates[place] / rates[0]:.2f}" for rates in rounds)
        print(f"{name}: {median(rates[place] for rates in rounds):,.0f} events a second; ratios {ratios}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers_python", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS.split())
    parser.add_argument("--earlier", type=Path)
    given = parser.parse_args()
    with local_kafka() as kafka:
        race = Race(Track(kafka), given.data, given.peers_python.absolute(), given.earlier and given.earlier.absolute())
        for part in given.parts:
            getattr(race, part)()
            sys.stdout.flush()
