"""A pipeline's status, as the API and `tailrace status` show it."""

from collections.abc import Sequence
from typing import Literal, get_args

from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.intake import Count
from tailrace.runtime.engine.report import add_up, pool, values
from tailrace.runtime.replica.standing import ShardRole, ShardState, ShardStatus
from tailrace.sdk.routes import Answer

_WORST_FIRST: tuple[ShardState, ...] = ("halted", "stalled", "restoring", "compiling", "ready", "idle")


class ShardSummary(Answer):
    shard: int
    role: ShardRole
    state: ShardState
    generation: int | None
    sequence: int | None
    """The latest journal entry applied."""
    digest: str | None
    """A hash of the state at the latest snapshot. Replicas that agree show the same."""


class PipelineStatus(Answer):
    name: str
    kind: str
    by: str | None
    state: ShardState
    """The worst of its shards' states."""
    problem: str | None
    role: ShardRole | Literal["mixed"]
    events: int
    """Events learned and committed."""
    rejected: int
    """Records that became dead letters. One that fails again counts again."""
    open_dead_letters: int | None = None
    """Rejected records that wait for a redrive. Null while it is unknown."""
    lag: int | None
    """Input offsets not yet committed. Null while the broker or the position is unknown."""
    metrics: dict[str, float | None]
    """Quality over the whole stream."""
    window_metrics: dict[str, float | None]
    """Quality over recent events."""
    tuned: dict[str, float | None]
    """The settings that the model tunes itself, as they stand. With `by`, the mean over the models."""
    counts: dict[str, int]
    alerts: dict[str, int]
    sizes: dict[str, int]
    shards: list[ShardSummary]


def summarise(pipeline: Pipeline, shards: Sequence[ShardStatus], lag: int | None) -> PipelineStatus:
    report = pool(shard.report for shard in shards)
    counts: dict[str, int] = dict.fromkeys(get_args(Count), 0)
    alerts: dict[str, int] = {}
    for shard in shards:
        add_up(counts, shard.totals.counts)
        add_up(alerts, shard.totals.alerts)
    worst = min(shards, key=lambda shard: (_WORST_FIRST.index(shard.state), shard.problem is None))
    return PipelineStatus(
        name=pipeline.name,
        kind=pipeline.common.kind,
        by=pipeline.common.by,
        state=worst.state,
        problem=worst.problem,
        role=shards[0].role if len({shard.role for shard in shards}) == 1 else "mixed",
        events=counts.pop("events"),
        rejected=counts.pop("rejected"),
        lag=lag,
        metrics=values(report.metrics),
        window_metrics=values(report.window),
        tuned=values(report.tuned),
        counts=report.counts | counts,
        alerts=alerts,
        sizes=report.sizes,
        shards=[_summarise_shard(shard) for shard in shards],
    )


def _summarise_shard(shard: ShardStatus) -> ShardSummary:
    entry_id = shard.entry_id
    return ShardSummary(
        shard=shard.shard,
        role=shard.role,
        state=shard.state,
        generation=entry_id.generation if entry_id else None,
        sequence=entry_id.sequence if entry_id else None,
        digest=shard.digest,
    )
