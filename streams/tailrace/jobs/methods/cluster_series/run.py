"""Runs `cluster-series`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError, Stopped
from tailrace.jobs.methods.cluster_series import Options
from tailrace.jobs.methods.cluster_series.interview import Interview, answer_table
from tailrace.jobs.methods.cluster_series.series import Series, read_series, stretch
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.validation import make_folds, overlap
from tailrace.offline.cobras.clusterer import label_oracle, make_space
from tailrace.offline.cobras.refinement import Refinement
from tailrace.offline.cobras.spaces import Space

_METHOD = "COBRAS-TS"
_CLUSTERS_DRAWN, _MEMBERS_DRAWN, _POINTS_DRAWN = 8, 12, 1000
_MOST_CLASSES = 100
_CLUSTERS_NAMED = 3


def run(context: Context, options: Options) -> Result:
    series = read_series(context.data, options)
    # Labels and answers are checked before the series are compared, which is the slow part.
    if options.labels:
        classes = _classes(series, options)
        space = _compare(context, options, series)
        found = Refinement(space, label_oracle(classes), options.questions, classes >= 0)
        answers, pending, headline = found.answers, None, _held_out(context, options, space, classes)
        notes = ["The baselines get no answers, but are told the number of classes."]
    else:
        interview = Interview(context, series, options.questions, options.answers)
        space = _compare(context, options, series)
        found = interview.conduct(space)
        answers, pending, headline = interview.answers, interview.pending, _agreement(options, space, found)
        if context.terminal.interactive and not answers:
            raise Stopped("No question was answered, so nothing is written.")
        notes = ["The clusters were fitted to these answers: the baselines show what asking added, not accuracy."]
    labels = found.labels() + 1
    clusters = _clusters(series, found, labels)
    largest = ", ".join(f"{each.series:,} like {each.typical}" for each in clusters[:_CLUSTERS_NAMED].itertuples())
    summary = f"Series: {len(labels):,}. Clusters: {len(clusters):,}. Answers used: {len(found.answers):,}."
    summary += f"\nThe {'largest ' * (len(clusters) > _CLUSTERS_NAMED)}clusters hold {largest}."
    if options.labels:
        agreement = f"The clusters agree with {options.labels} at {headline.scores[_METHOD]:.2f}, where chance gives 0."
        summary += f" {agreement}\n{headline.advice()}"
    figures = [_cluster_figure(space, found, labels, each, options.seed) for each in clusters.cluster[:_CLUSTERS_DRAWN]]
    if pending:
        a, b = (series.names[position] for position in pending)
        summary += (
            f"\nThe next question is whether {a} and {b} belong together. Run this again in a terminal,"
            " or fill in the last line of answers.csv and give that file as --answers."
        )
        curves = {f"series {series.names[each]}": _curve(space, each) for each in pending}
        figures.insert(0, plots.lines("The next question: do these belong together?", curves, x="step"))
    return Result(
        summary=summary,
        headline=headline,
        figures=figures,
        tables={"clusters": clusters, "answers": answer_table(series.names, answers, pending)},
        details={"answers_used": len(found.answers), "finished": pending is None},
        files={"series.csv": pd.DataFrame({"series": series.names, "cluster": labels})},
        notes=notes,
    )


def _compare(context: Context, options: Options, series: Series) -> Space:
    with context.terminal.progress("Comparing series", 1) as show:
        space = make_space(
            series.values, options.distance, options.window, options.gamma, not options.keep_levels, options.seed, show
        )
    if np.ptp(space.series, axis=0).max() < 1e-9:
        advice = "" if options.keep_levels else "; if they differ in level or scale, give --keep-levels"
        raise JobError(f"all the series in {context.data.name} have the same shape{advice}")
    return space


def _classes(series: Series, options: Options) -> NDArray[np.intp]:
    """Number the classes, with -1 for a series that has none."""
    classes, names = pd.factorize(np.array(series.labels, dtype=object))
    labelled = int(np.sum(classes >= 0))
    if not 2 <= len(names) <= min(_MOST_CLASSES, labelled - 1):
        raise JobError(f"expected 2 to {_MOST_CLASSES} classes that repeat in {options.labels!r}, found {len(names):,}")
    if labelled < 3 * options.folds:
        raise JobError(f"{labelled} labelled series are too few for {options.folds} folds of 3; lower --folds")
    return classes


def _baselines(options: Options, space: Space, count: int) -> dict[str, NDArray[Any]]:
    unasked = np.zeros(len(space.series), np.intp)
    for label, members in enumerate(space.split(np.arange(len(unasked)), count) if count > 1 else []):
        unasked[members] = label
    return {
        "spectral clustering" if options.distance == "dtw" else "k-Shape": unasked,
        "k-means": KMeans(count, n_init=3, random_state=options.seed).fit_predict(space.series),
    }


def _held_out(context: Context, options: Options, space: Space, classes: NDArray[np.intp]) -> Headline:
    labelled = np.flatnonzero(classes >= 0)
    baselines = _baselines(options, space, int(classes.max()) + 1)
    folds = [(labelled[train], labelled[test]) for train, test in make_folds(labelled, options.folds, options.seed)]
    found = context.map(partial(_refine, space, classes, options.questions), [train for train, _ in folds], "Scoring")
    by_fold: dict[str, list[float]] = {name: [] for name in (_METHOD, *baselines)}
    for (_, held), labels in zip(folds, found, strict=True):
        for name, each in ({_METHOD: labels} | baselines).items():
            by_fold[name].append(adjusted_rand_score(classes[held], each[held]))
    means = {name: float(np.mean(each)) for name, each in by_fold.items()}
    measured = f"{options.folds} folds, each on series that were not asked about"
    return Headline("adjusted Rand index", means, measured, by_fold=by_fold, overlap=overlap(folds))


def _refine(space: Space, classes: NDArray[np.intp], questions: int, askable: NDArray[np.intp]) -> NDArray[np.intp]:
    return Refinement(space, label_oracle(classes), questions, np.isin(np.arange(len(classes)), askable)).labels()


def _agreement(options: Options, space: Space, found: Refinement) -> Headline:
    labels = found.labels()
    scores = {
        name: _share((each[a] == each[b]) == same for a, b, same in found.answers)
        for name, each in ({_METHOD: labels} | _baselines(options, space, int(labels.max()) + 1)).items()
    }
    return Headline("agreement with the answers", scores, f"the {len(found.answers):,} pairs that were asked about")


def _share(hits: Iterable[bool]) -> float:
    return float(pd.Series(list(hits), dtype=float).mean())


def _clusters(series: Series, found: Refinement, labels: NDArray[np.intp]) -> pd.DataFrame:
    largest_first = sorted(found.parts, key=lambda part: -len(part.members))
    parts = pd.DataFrame(
        [(labels[part.representative], len(part.members), series.names[part.representative]) for part in largest_first],
        columns=["cluster", "size", "name"],
    )
    return parts.groupby("cluster", as_index=False).agg(
        series=("size", "sum"), super_instances=("size", "size"), typical=("name", "first")
    )


def _curve(space: Space, position: int) -> tuple[Any, Any]:
    values = space.series[position]
    points = min(len(values), _POINTS_DRAWN)
    return np.linspace(0, len(values) - 1, points), stretch(values, points)


def _cluster_figure(space: Space, found: Refinement, labels: NDArray[np.intp], cluster: int, seed: int) -> go.Figure:
    members = np.flatnonzero(labels == cluster)
    parts = (part for part in found.parts if labels[part.representative] == cluster)
    typical = max(parts, key=lambda part: len(part.members)).representative
    drawn = [*np.random.default_rng(seed).permutation(members)[:_MEMBERS_DRAWN], typical]
    title = f"Cluster {cluster}: a typical series among some of its {len(members):,}"
    curves = {str(number): _curve(space, each) for number, each in enumerate(drawn)}
    figure = plots.lines(title, curves, x="step", y="standardised value").update_layout(showlegend=False, height=280)
    figure.update_traces(line={"color": "#c5ccd6", "width": 1}, hoverinfo="skip")
    return figure.update_traces(line={"color": "#1f6fb2", "width": 2.5}, selector=-1)
