"""A shard's figures, in a form that adds up over models and shards."""

from collections.abc import Iterable, Mapping

import msgspec

from tailrace.sdk.outputs import Mean


class Report(msgspec.Struct):
    metrics: dict[str, Mean] = {}
    window: dict[str, Mean] = {}
    counts: dict[str, int] = {}
    sizes: dict[str, int] = {}
    tuned: dict[str, Mean] = {}


def pool(reports: Iterable[Report]) -> Report:
    total = Report()
    for report in reports:
        for ours, theirs in (
            (total.metrics, report.metrics),
            (total.window, report.window),
            (total.tuned, report.tuned),
        ):
            for name, mean in theirs.items():
                ours[name] = ours[name].pooled(mean) if name in ours else mean
        add_up(total.counts, report.counts)
        add_up(total.sizes, report.sizes)
    return total


def add_up(totals: dict[str, int], more: Mapping[str, int]) -> None:
    for name, count in more.items():
        totals[name] = totals.get(name, 0) + count


def values(means: Mapping[str, Mean]) -> dict[str, float | None]:
    return {name: mean.value for name, mean in means.items()}
