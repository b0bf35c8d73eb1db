"""Runs `graph-regions`."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.graph_regions import Options
from tailrace.jobs.result import Headline, Result
from tailrace.offline.graphs.regions import ExceptionalRegions, Region
from tailrace.offline.graphs.trials import summarise_trials
from tailrace.offline.parallel import in_parallel

_LEVEL = 0.05
_REGIONS_DRAWN, _MOST_DRAWN = 7, 20_000


def run(context: Context, options: Options) -> Result:
    data = context.data
    position = data.select(options.position)
    if len(position) not in (0, 2):
        raise JobError(f"--position needs two columns, not {len(position)}")
    counts = _read_counts(data, options, position)
    edges = _read_edges(context.read(options.edges), counts, options)
    model = ExceptionalRegions(**options.model_dump(include=set(ExceptionalRegions().get_params())))
    with context.terminal.progress("Searching", None):
        regions = model.fit(counts.to_numpy(), edges=edges).regions_
    random = np.random.default_rng(options.seed)
    shuffles = (random.permutation(counts.to_numpy()) for _ in range(options.shuffles))
    found = in_parallel(partial(model.best_score, edges=edges), shuffles)
    chance = np.array(
        [best for _, best in zip(context.steps(range(options.shuffles), "Shuffling"), found, strict=True)]
    )
    table = _region_table(regions, counts, chance)
    figures = [_plot_signatures(regions, counts)]
    if position and len(counts) + len(edges) > _MOST_DRAWN:
        context.warn(f"the graph is not drawn, as it has more than {_MOST_DRAWN:,} vertices and edges")
    elif position:
        places = pd.DataFrame(data.matrix(position), data.ids(options.id), position).groupby(level=0).first()
        figures.insert(0, _plot_graph(regions, places.loc[counts.index], edges))
    lines = [
        f"  {each.region}. size {each.vertices:,}, including {counts.index[region.vertices[0]]}: high in"
        f" {each.high or 'nothing'!s}; low in {each.low or 'nothing'!s} (p = {each.p:.2g})"
        for each, region in zip(table[:5].itertuples(), regions, strict=False)
    ]
    if clear := int((table["p"] <= _LEVEL).sum()):
        opening = (
            f"Regions that stand out from chance: {clear:,}, in a graph of {len(counts):,} vertices. The best are:"
        )
    else:
        opening = (
            f"No region of the {len(counts):,} vertices stands out from {options.shuffles:,} shuffles. The best are:"
        )
    scores = {"the graph": regions[0].score if regions else 0.0, "rows shuffled over vertices": chance.mean()}
    members = [(number, name) for number, each in enumerate(regions, 1) for name in counts.index[each.vertices]]
    return Result(
        summary="\n".join([opening, *lines]) if regions else "No region reaches --min-score and --min-size.",
        headline=Headline(
            "score of the best region",
            scores,
            f"the mean of {options.shuffles:,} shuffles",
            tied=() if clear else scores,
        ),
        figures=figures,
        tables={"regions": table},
        details={"patterns": len(model.patterns_), "steps": model.steps_},
        files={
            "members.csv": pd.DataFrame(members, columns=["region", "id"]),
            "patterns.csv": _region_table(model.patterns_, counts, chance).drop(columns="region"),
        },
        notes=["A score grows with a region's size. p is how often a shuffle's best region scores as much."],
    )


def _read_counts(data: Data, options: Options, position: list[str]) -> pd.DataFrame:
    ids = data.ids(options.id)
    if options.trials:
        values = data.numbers(options.value) - (data.numbers(options.control) if options.control else 0)
        keys = {"vertex": ids, "subject": data.ids(options.subject), "condition": data.ids(options.condition)}
        counts = summarise_trials(pd.DataFrame({**keys, "value": values}), options.trials)
    elif (twice := pd.Index(ids).duplicated()).any():
        raise data.error(int(twice.argmax()), f"the vertex {ids[twice.argmax()]!r} is listed twice")
    else:
        used = [data.resolve(options.id), *position]
        names = data.select(options.attributes) or [name for name in data.columns if name not in used]
        counts = pd.DataFrame({name: data.numbers(name) for name in names}, index=ids)
    if min(counts.shape) < 2:
        raise JobError(f"{data.name} needs at least two vertices and two attributes, as shares are compared")
    if (lowest := counts.to_numpy().min()) < 0 and not options.shift:
        raise JobError(f"{counts.min().idxmin()!r} has negative values, which have no share; add --shift to raise all")
    if not (counts := counts - min(0, lowest)).to_numpy().any():
        raise JobError(f"Every count of {data.name} is 0")
    return counts


def _read_edges(table: Data, counts: pd.DataFrame, options: Options) -> NDArray[np.intp]:
    ends = np.column_stack([counts.index.get_indexer(pd.Index(table.ids(c))) for c in (options.source, options.target)])
    if not (known := (ends >= 0).all(axis=1)).any():
        raise JobError(f"No row of {table.name} joins two vertices of the input; check --id")
    if not known.all():
        table.warn(f"{np.sum(~known):,} edges have an end that is not in the input, and are left out")
    return np.unique(np.sort(ends[known], axis=1), axis=0)


def _region_table(regions: list[Region], counts: pd.DataFrame, chance: NDArray[np.float64]) -> pd.DataFrame:
    names = counts.columns.tolist()
    rows = [
        (
            number,
            len(each.vertices),
            *(", ".join(names[column] for column in side) for side in (each.high, each.low)),
            each.score,
            (1 + np.sum(chance >= each.score * (1 - 1e-9))) / (1 + len(chance)),
        )
        for number, each in enumerate(regions, 1)
    ]
    return pd.DataFrame(rows, columns=["region", "vertices", "high", "low", "score", "p"])


def _plot_signatures(regions: list[Region], counts: pd.DataFrame) -> go.Figure:
    values = counts.to_numpy()
    totals = np.array([values[each.vertices].sum(axis=0) for each in regions]).reshape(-1, values.shape[1])
    excess = 100 * (totals / totals.sum(axis=1, keepdims=True) - values.sum(axis=0) / values.sum())
    rows = [f"region {number} ({len(each.vertices):,})" for number, each in enumerate(regions, 1)]
    title = "Each attribute's share in a region, in points above its share overall"
    figure = plots.heatmap(title, excess, rows, counts.columns, signed=True)
    return figure.update_traces(reversescale=True).update_layout(height=220 + 22 * len(rows))


def _plot_graph(regions: list[Region], places: pd.DataFrame, edges: NDArray[np.intp]) -> go.Figure:
    """Colour each vertex by the best region that it is in."""
    points = places.to_numpy()
    x, y = np.concatenate([points[edges], np.full((len(edges), 1, 2), np.nan)], axis=1).reshape(-1, 2).T
    grey = {"color": "#c5ccd6"}
    traces = [go.Scatter(x=x, y=y, mode="lines", line=grey | {"width": 1}, showlegend=False, hoverinfo="skip")]
    groups = {f"region {number}": each.vertices for number, each in enumerate(regions[:_REGIONS_DRAWN], 1)}
    free = np.ones(len(points), bool)
    for name, vertices in (groups | {"others": np.arange(len(points))}).items():
        if len(shown := vertices[free[vertices]]):
            marker = {"size": 11} if name in groups else grey | {"size": 7}
            x, y = points[shown].T
            traces.append(
                go.Scatter(x=x, y=y, mode="markers", name=name, text=list(places.index[shown]), marker=marker)
            )
        free[vertices] = False
    figure = plots.figure("The best regions", *traces[1:], traces[0].update(zorder=-1), x=places.columns[0])
    return figure.update_yaxes(title=places.columns[1])
