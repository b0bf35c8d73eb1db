"""Runs `impurity-tree`."""

import re

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import at_most
from tailrace.jobs.methods.impurity_tree import Options
from tailrace.jobs.result import Result
from tailrace.jobs.rivals import ordinary_classifier, savers
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import ACCURACY, BALANCED_ACCURACY, cross_validate, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.impurity_tree import DynamicImpurityTree, EntropyTree, GiniTree, is_lopsided
from tailrace.offline.saved import Encoding, SavedModel

MOST_CELLS = 2_000_000
_DRAWN_DEPTH = 4
_NAMED_LEAVES = 3
_BOUND = re.compile(r"( <=| >) \S+$")
_FLOOR = "the commonest class"


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target)
    data.require_rows(10)
    y = class_labels(data, options.target, least=options.folds, most_classes=2)
    features = feature_table(data, options, used=[options.target])
    encoder = TableEncoder().fit(features)
    at_most(len(y) * len(encoder.encoding_.columns()), MOST_CELLS, "values", "use fewer rows or features")

    shape = {"max_depth": options.max_depth, "min_samples_leaf": options.min_leaf, "prune": options.prune}
    model = DynamicImpurityTree(options.alpha)
    trees = {"dynamic impurity": model, "Gini": GiniTree(np.inf), "entropy": EntropyTree(np.inf)}
    estimators = {
        name: make_pipeline(encoder, tree.set_params(**shape, random_state=options.seed))
        for name, tree in trees.items()
    }
    estimators |= ordinary_classifier(y, options.seed, balanced=True)
    estimators[_FLOOR] = make_pipeline(encoder, DummyClassifier())
    folds = make_folds(y, options.folds, options.seed, stratify=True, repeats=options.repeats)
    comparison = cross_validate(context, estimators, features, y, folds)
    with context.terminal.progress("Growing the tree", None):
        model.fit(encoder.transform(features), y)

    nodes = _node_table(model, encoder.encoding_)
    leaves, lopsided = int(nodes["leaf"].sum()), int((nodes["measure"] == "Hellinger").sum())
    headline = comparison.headline(BALANCED_ACCURACY, floor=_FLOOR)
    details = {"alpha": model.alpha_, "leaves": leaves, "lopsided_nodes": lopsided, "share_of": model.classes_[1]}
    return Result(
        summary=f"{_findings(model, nodes, data.resolve(options.target))}\n{headline.advice()}",
        headline=headline,
        figures=[_tree_figure(nodes, model.classes_[1])],
        tables={"methods": comparison.table(BALANCED_ACCURACY, ACCURACY)},
        details=details | {"unpruned_leaves": model.unpruned_leaves_},
        files={"nodes.csv": nodes},
        model=SavedModel(encoder.encoding_, model.tree_, model.classes_.tolist()),
        rivals=savers(estimators, features, y),
    )


def _findings(model: DynamicImpurityTree, nodes: pd.DataFrame, target: str) -> str:
    """Name the leaves that hold most rows of the rarer class beyond their share."""
    counts = model.counts_
    rare = int(counts[0, 1] <= counts[0, 0])
    shares = counts[:, rare] / nodes["rows"]
    outcome = f"{target} is {model.classes_[rare]} in {shares[0]:.1%} of {counts[0].sum():,} rows"
    excess = ((shares - shares[0]) * nodes["rows"])[nodes["leaf"]]
    if excess.max() <= 0:
        return f"{outcome}, and no split of the tree says where."
    lines = [
        f"  {' and '.join(_tests(nodes, leaf))}: {shares[leaf]:.1%} of {counts[leaf].sum():,} rows"
        for leaf in excess[excess > 0].nlargest(_NAMED_LEAVES).index
    ]
    return "\n".join([f"{outcome}. Of the tree's {len(excess):,} leaves, it gathers most in:", *lines])


def _tests(nodes: pd.DataFrame, node: int) -> list[str]:
    """List the tests on the way to a node. Of two bounds on the same side of a column, the later is the tighter."""
    tests: dict[str, str] = {}
    while node:
        test = nodes["test"][node]
        tests.setdefault(_BOUND.sub(r"\1", test), test)
        node = nodes["parent"][node]
    return list(tests.values())[::-1]


def _node_table(model: DynamicImpurityTree, encoding: Encoding) -> pd.DataFrame:
    tree, counts, columns = model.tree_, model.counts_, encoding.columns()
    parents, depths, tests = np.full(len(counts), -1), np.zeros(len(counts), int), ["all rows"] * len(counts)
    for node in np.argsort(tree.left)[np.sum(tree.left < 0) :]:
        name, level = columns[tree.feature[node]]
        signs, value = (("<=", ">"), f"{tree.threshold[node]:.7g}") if level is None else (("!=", "="), level)
        for child, sign in zip((tree.left[node], tree.right[node]), signs, strict=True):
            parents[child], depths[child], tests[child] = node, depths[node] + 1, f"{name} {sign} {value}"
    return pd.DataFrame(
        {
            "node": np.arange(len(counts)),
            "parent": parents,
            "depth": depths,
            "test": tests,
            "rows": counts.sum(axis=1),
            "share": tree.values[:, 1],
            "measure": np.where(is_lopsided(counts[:, 0], counts[:, 1], model.alpha_), "Hellinger", "Gini"),
            "leaf": tree.left < 0,
        }
    )


def _tree_figure(nodes: pd.DataFrame, second_class: str) -> go.Figure:
    top = nodes[nodes["depth"] <= _DRAWN_DEPTH]
    trace = go.Icicle(
        ids=[f"n{node}" for node in top["node"]],
        parents=[f"n{node}" if node >= 0 else "" for node in top["parent"]],
        labels=top["test"].tolist(),
        values=top["rows"].tolist(),
        hovertext=top["measure"].tolist(),
        branchvalues="total",
        textinfo="label+value",
        tiling={"orientation": "v"},
        marker={"colors": top["share"].tolist(), "colorscale": "RdBu", "cmin": 0, "cmax": 1, "showscale": True},
    )
    return plots.figure(f"The top of the tree, coloured by the share of {second_class!r}", trace)
