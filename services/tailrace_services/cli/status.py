"""`tailrace status`."""

import contextlib
import json
import time
from typing import TYPE_CHECKING, Any

from tailrace_services.cli.common import DEFAULT_CONFIG, AsJson, Config, figure, load, printable
from tailrace_services.cli.scores import accuracy_caveat, score_table

if TYPE_CHECKING:
    from tailrace.brokers.base import Broker
    from tailrace.runtime.config.pipeline import Pipeline
    from tailrace.runtime.replica.standing import ShardStatus
    from tailrace.runtime.storage.store import Store
    from tailrace_services.node.duties import Seat
    from tailrace_services.node.peers import Beat


def status(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show what each pipeline has committed. It reads the journals, so no node need be running."""
    from tailrace.runtime.redriving import count_open
    from tailrace.runtime.storage.store import Store
    from tailrace.runtime.topics import open_broker
    from tailrace_services.node.peers import latest_beats
    from tailrace_services.status import summarise

    settings = load(config)
    broker, store = open_broker(settings), Store(settings)
    members = broker.members(settings.group)
    assignees = {partition: node for node, held in members.items() for partition in held}
    beats, found = latest_beats(broker, settings.node.prefix), []
    for pipeline in settings.pipelines.values():
        leaders = [
            _leader(beats, pipeline.shard_name(shard), assignees.get((pipeline.journal_topic, shard)))
            for shard in range(pipeline.common.shards)
        ]
        names = [name for name, _ in leaders]
        shards = [_committed(broker, pipeline, shard, *leader) for shard, leader in enumerate(leaders)]
        behind, held = _lag(broker, pipeline, shards)
        summary = summarise(pipeline, shards, behind).model_dump()
        summary["open_dead_letters"] = count_open(broker, pipeline) if summary["rejected"] else 0
        found.append(
            summary
            | {"problem": summary["problem"] or held, "leaders": names, "snapshots": _snapshots(store, pipeline)}
        )
    if as_json:
        print(json.dumps({"nodes": sorted(members), "pipelines": found}, indent=2))
    else:
        print(printable("\n\n".join(map(_describe, found))))


def _lag(broker: "Broker", pipeline: "Pipeline", shards: list["ShardStatus"]) -> tuple[int, str | None]:
    from tailrace.runtime.storage.progress import LONG_TRANSACTION_SECONDS, OpenTransactions, lag

    progress, transactions = {shard.shard: shard.progress or {} for shard in shards}, OpenTransactions()
    behind = lag(broker, pipeline, progress)
    if not behind.held:
        return behind.offsets, None
    transactions.problem(behind)
    time.sleep(LONG_TRANSACTION_SECONDS)
    return behind.offsets, transactions.problem(lag(broker, pipeline, progress))


def _leader(beats: list["Beat"], shard: str, assignee: str | None) -> tuple[str | None, "Seat | None"]:
    seats = {beat.node: beat.seats[shard] for beat in beats if shard in beat.seats}
    name = next((node for node, seat in seats.items() if assignee and seat.leads and seat.health), assignee)
    return name, seats.get(name or "")


def _committed(
    broker: "Broker", pipeline: "Pipeline", number: int, leader: str | None, seat: "Seat | None"
) -> "ShardStatus":
    from tailrace.runtime.replica.standing import ShardStatus
    from tailrace.runtime.storage.journal import Journal

    shard = ShardStatus(number, "leader" if leader else "idle", "ready" if leader else "idle")
    if seat is not None:
        shard.state, shard.problem = seat.state, seat.problem
    topic = broker.describe([pipeline.journal_topic]).get(pipeline.journal_topic)
    if topic is not None and number < topic.partitions:
        tail = Journal(broker, pipeline.journal_topic, number).tail()
        if tail.halted:
            shard.state, shard.problem = "halted", tail.halted
        if tail.last is not None:
            entry = tail.last.entry
            shard.entry_id, shard.digest = tail.last.entry_id, entry.digest
            shard.totals, shard.progress, shard.report = entry.totals, entry.progress, entry.report
    if shard.state == "ready" and shard.entry_id is None:
        shard.state, shard.problem = "restoring", "Its leader has committed nothing yet. Its log may say why."
    return shard


def _snapshots(store: "Store", pipeline: "Pipeline") -> list[dict[str, Any]]:
    from tailrace.core.times import format_time
    from tailrace.runtime.storage.store import BadSnapshot

    found = []
    for shard in range(pipeline.common.shards):
        for snapshot in store.snapshots(pipeline.name, shard):
            with contextlib.suppress(BadSnapshot):
                header = store.header(pipeline.name, snapshot)
                written, events = format_time(int(header.written) * 1000), header.totals.counts.get("events", 0)
                found.append({"id": str(snapshot), "written": written, "events": events})
    return found


def _describe(pipeline: dict[str, Any]) -> str:
    leaders = ", ".join(sorted({name for name in pipeline["leaders"] if name}))
    state = f"{pipeline['state']}, led by {leaders}" if leaders else f"{pipeline['state']}, no node leads it"
    lines = [f"{pipeline['name']} ({pipeline['kind']}): {state}"]
    rows = {
        "problem": pipeline["problem"],
        "progress": _figures({key: pipeline[key] for key in ("events", "rejected", "lag")}),
        "open": (count := pipeline["open_dead_letters"]) and f"{count:,} dead letters wait for `tailrace redrive`",
        "alerts": _figures(pipeline["alerts"]),
        "sizes": _figures(pipeline["sizes"]),
    }
    lines += [f"  {title:<9} {text}" for title, text in rows.items() if text]
    lines += [
        f"  snapshot  {each['id']} at {each['written']}, {each['events']:,} events" for each in pipeline["snapshots"]
    ]
    for block in (
        accuracy_caveat(pipeline["metrics"]),
        score_table(pipeline["metrics"], "metrics"),
        score_table(pipeline["window_metrics"], "recently"),
    ):
        lines += ["", *(f"  {line}" for line in block)] if block else []
    return "\n".join(lines)


def _figures(figures: dict[str, float | None]) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in figures.items())
