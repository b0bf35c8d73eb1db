"""Runs `pair-subgroups`."""

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.pair_subgroups import Options
from tailrace.jobs.result import Headline, Result
from tailrace.offline.graphs.pairs import PairSubgroups

_LEVEL = 0.05


def run(context: Context, options: Options) -> Result:
    attributes = _read_nodes(context.read(options.nodes), options)
    edges = _read_edges(context.data, attributes, options)
    model = PairSubgroups(**options.model_dump(include=set(PairSubgroups().get_params())), random_state=options.seed)
    with context.terminal.progress("Shuffling", None):
        table = model.fit(edges, attributes=attributes).subgroups_
    clear = table[table["p_corrected"] <= _LEVEL]
    lines = [
        f"  {each.rule}: {each.mean_weight:.4g} for each of {each.pairs:,} pairs (p = {each.p_corrected:.2g})"
        for each in clear[:5].itertuples()
    ]
    weight = options.weight or "number of interactions"
    opening = f"The mean {weight} of a pair of nodes is {model.mean_weight_:.4g}. "
    found = "These kinds of pairs are above chance:" if lines else "No rule stands out from shuffled attributes."
    scores = {"the attributes": table["z"][0], "attributes shuffled over nodes": model.shuffled_best_.mean()}
    return Result(
        summary="\n".join([opening + found, *lines]),
        headline=Headline(
            "z of the best rule", scores, f"the mean of {options.permutations:,} shuffles", tied=() if lines else scores
        ),
        figures=[_plot(table, float(np.quantile(model.shuffled_best_, 1 - _LEVEL)))],
        tables={"subgroups": table},
        details={"rules_tried": model.n_rules_, "nodes": len(attributes), "mean_weight": model.mean_weight_},
        notes=[
            "z treats pairs as independent, which those with a node in common are not. Judge by p_corrected, which"
            " allows for that and for the number of rules. A longer rule may only inherit the effect of a shorter one."
        ],
    )


def _read_nodes(nodes: Data, options: Options) -> pd.DataFrame:
    nodes.require_rows(3)
    ids = pd.Index(nodes.ids(options.id))
    if not ids.is_unique:
        row = int(ids.duplicated().argmax())
        raise nodes.error(row, f"the node {ids[row]!r} is listed twice")
    names = [name for name in nodes.select(options.attributes) or nodes.columns if name != nodes.resolve(options.id)]
    return pd.DataFrame({name: nodes.column(name, "id", missing=True) for name in names}, index=ids)


def _read_edges(data: Data, attributes: pd.DataFrame, options: Options) -> pd.DataFrame:
    weights = data.numbers(options.weight) if options.weight else np.ones(len(data))
    if weights.min() < 0:
        raise data.error(int(weights.argmin()), f"{options.weight}: is negative")
    edges = pd.DataFrame({"source": data.ids(options.source), "target": data.ids(options.target), "weight": weights})
    known = edges["source"].isin(attributes.index) & edges["target"].isin(attributes.index)
    loops = edges["source"] == edges["target"]
    if not (known & ~loops).any():
        raise JobError(f"No row of {data.name} joins two different nodes of {options.nodes}; check --id")
    for rows, why in ((~known, f"have a node that is not in {options.nodes}"), (loops, "join a node to itself")):
        if rows.any():
            data.warn(f"{rows.sum():,} interactions {why}, and are left out")
    return edges[known & ~loops]


def _plot(table: pd.DataFrame, chance: float) -> go.Figure:
    figure = plots.bars("How far each kind of pair is above chance", dict(table[["rule", "z"]].to_numpy()[:20]), "z")
    line = {"dash": "dot", "color": "#6b7785"}
    return figure.add_vline(chance, line=line, annotation_text="95% of shuffles stay below", annotation_position="top")
