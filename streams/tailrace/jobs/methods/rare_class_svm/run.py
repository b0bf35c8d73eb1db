"""Runs `rare-class-svm`."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.metrics import precision_score, recall_score
from sklearn.pipeline import make_pipeline

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.methods.rare_class_svm import Options
from tailrace.jobs.result import Result
from tailrace.jobs.rivals import ordinary_classifier, savers
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import Metric, cross_validate, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.rare_class_svm import MOST_ROWS, RareClassSVM, check_size
from tailrace.offline.saved import SavedModel

G_MEAN = Metric("G-mean", lambda truth, predicted: math.sqrt(recall_score(truth, predicted, average=None).prod()))
_NAMES = {"bbmo2": "BBMO2", "bbmo1": "BBMO1", "none": "plain LS-SVM", "smote": "SMOTE", "weights": "class weights"}


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target)
    data.require_rows(10)
    y = class_labels(data, options.target, least=options.folds, most_classes=2)
    rare_rows, common_rows = sorted(np.unique(y, return_counts=True)[1].tolist())
    check_size(rare_rows + min(common_rows, options.max_common or common_rows))
    features = feature_table(data, options, used=[options.target])

    kernel = options.kernel or ("linear" if options.rebalance == "bbmo1" else "rbf")
    model = RareClassSVM(
        options.rebalance, options.threshold, kernel, options.cost, options.gamma, options.max_common, options.seed
    )
    encoder = TableEncoder("standard").fit(features)
    estimators = {
        _NAMES[method]: make_pipeline(encoder, clone(model).set_params(rebalance=method))
        for method in (options.rebalance, "none", "smote", "weights")
    } | ordinary_classifier(y, options.seed, balanced=True)
    folds = make_folds(y, options.folds, options.seed, stratify=True)
    comparison = cross_validate(context, estimators, features, y, folds)
    X = encoder.transform(features)
    rare = model.fit(X, y).rare_class_

    recall = Metric("recall", partial(recall_score, pos_label=rare))
    precision = Metric("precision", partial(precision_score, pos_label=rare, zero_division=0))
    table = comparison.table(G_MEAN, recall, precision)
    bars = (go.Bar(x=table["method"].tolist(), y=table[name].tolist(), name=name) for name in ("recall", "precision"))
    headline = comparison.headline(G_MEAN)
    shown = table[table["method"].isin([table["method"][0], headline.ranked()[0]])]
    found = [
        f"{each.method} finds {each.recall:.0%} of them, and {each.precision:.0%} of the rows that it flags are right."
        for each in shown.itertuples()
    ]
    opening = f"{data.resolve(options.target)} is {rare} in {rare_rows:,} of {len(y):,} rows. When they are held out:"
    return Result(
        summary="\n".join([opening, *(f"  {line}" for line in found), headline.advice()]),
        headline=headline,
        figures=[plots.figure(f"Finding {rare!r}", *bars), _rows_figure(X, y == rare, model.synthetic_)],
        tables={"methods": table},
        details={"rare_class": rare, "synthetic_rows": len(model.synthetic_)},
        notes=["The saved model's probabilities order the rows, but are not calibrated."],
        model=SavedModel(encoder.encoding_, model.as_part(), model.classes_.tolist()),
        rivals=savers(estimators, features, y),
    )


def _rows_figure(X: NDArray[Any], rare: NDArray[np.bool_], synthetic: NDArray[Any]) -> go.Figure:
    axes = PCA(min(2, X.shape[1]), random_state=0).fit(X).components_[[0, -1]]
    kinds = {"common": X[~rare][:MOST_ROWS], "synthetic": synthetic, "rare": X[rare]}
    traces = (
        go.Scatter(x=rows @ axes[0], y=rows @ axes[1], name=name, mode="markers", marker={"size": 5, "color": colour})
        for (name, rows), colour in zip(kinds.items(), ("#c5ccd6", "#e08214", "#1f6fb2"), strict=True)
    )
    return plots.figure("Where the synthetic rows lie", *traces, x="first principal component", y="second")
