"""PromQL over Tailrace's metrics. It combines nodes as each metric's definition says, so nothing counts twice."""

from tailrace_services.api.metrics import Metric

PIPELINE = 'pipeline=~"$pipeline"'


def select(metric: Metric, *matchers: str, suffix: str = "") -> str:
    scope = ['job="$job"', PIPELINE] if "pipeline" in metric.value.labels else ['job="$job"']
    return f"{metric.value.name}{suffix}{{{', '.join([*scope, *matchers])}}}"


def level(metric: Metric, *matchers: str) -> str:
    """One series for each combination of the metric's own labels."""
    return _over_nodes(metric, select(metric, *matchers))


def rate(metric: Metric, *matchers: str) -> str:
    return _over_nodes(metric, f"rate({select(metric, *matchers)}[$__rate_interval])")


def increase(metric: Metric, *matchers: str, over: str = "$__range") -> str:
    return f"round({_over_nodes(metric, f'increase({select(metric, *matchers)}[{over}])')})"


def quantile(share: float, metric: Metric, by: str, *matchers: str) -> str:
    buckets = select(metric, *matchers, suffix="_bucket")
    return f"histogram_quantile({share}, sum by (le, {by}) (rate({buckets}[$__rate_interval])))"


def quality(metrics: str, span: str) -> str:
    return level(Metric.QUALITY, f'metric=~"{metrics}"', f'span="{span}"')


def lag() -> str:
    """The least lag is the leader's, which is what has yet to be committed."""
    return f"min by (pipeline) ({select(Metric.LAG)})"


def _over_nodes(metric: Metric, series: str) -> str:
    return f"{'max' if metric.value.shared else 'sum'} by ({', '.join(metric.value.labels)}) ({series})"
