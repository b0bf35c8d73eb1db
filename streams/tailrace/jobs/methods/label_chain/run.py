"""Sets the dynamic chain beside fixed orders and a forest, and saves it."""

from dataclasses import replace
from functools import partial
from itertools import compress, product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import precision_recall_fscore_support

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import at_most
from tailrace.jobs.label_sets import COMMONEST, METRICS, LabelSets, listed, predict_commonest, read_label_sets
from tailrace.jobs.methods.label_chain import Options
from tailrace.jobs.result import Result
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.validation import Comparison, Fold, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.multilabel import DynamicChain, LabelForest
from tailrace.offline.multilabel.sets import Sets
from tailrace.offline.saved import SavedModel
from tailrace.offline.saved.parts import Indexes

MOST_VALUES = 3_000_000
MOST_COUNTS = 100_000_000
CHAIN, FIXED = "dynamic chain", "best fixed order"
_PLOTTED = 30
_MOST_IN_ORDER = 12

Model = DynamicChain | LabelForest


def run(context: Context, options: Options) -> Result:
    table = read_label_sets(context.data, options)
    features, y, metric = table.features, table.y, METRICS[options.measure]
    columns = len(TableEncoder().fit(features).encoding_.columns())
    at_most(len(y) * columns, MOST_VALUES, "values", "use fewer rows or features")
    counts = len(y) * options.trees * (len(table.names) + 10)
    at_most(counts, MOST_COUNTS, "counts in the trees", "use fewer rows, or lower --trees or --max-labels")

    models, folds = _models(options, len(table.names)), make_folds(y, options.folds, options.seed)
    tasks = list(product(folds, models.values()))
    found = context.map(partial(_held_out, features, y), tasks, "Cross-validating")
    predicted = {name: [sets for sets, _ in found[at :: len(models)]] for at, name in enumerate(models)}
    every = Comparison.of(folds, y, predicted | {COMMONEST: predict_commonest(y, folds, options.measure)})
    orders = np.concatenate([order for _, order in found[:: len(models)]])

    scores = every.scores(metric)
    fixed = sorted((name for name in models if name not in (CHAIN, FOREST)), key=lambda name: -scores[name])
    shown = {CHAIN: CHAIN} | ({FIXED: fixed[0]} if fixed else {}) | {FOREST: FOREST, COMMONEST: COMMONEST}
    compared = replace(every, predictions={name: every.predictions[source] for name, source in shown.items()})
    headline = compared.headline(metric, floor=COMMONEST)
    with context.terminal.progress("Growing the trees", None):
        model = _saved(models[CHAIN], table)

    labels = _label_table(table.names, every, orders)
    best_order = [table.names[label] for label in models[fixed[0]].get_params()["order"]] if fixed else None
    advice = headline.advice()
    if best_order and FIXED in advice:
        advice += (
            f"\nThe {FIXED} is the best of {len(fixed)} drawn at random. It decides the labels of every row in the"
            f" order {listed(best_order, _MOST_IN_ORDER)}. --keep best saves it if it scores highest."
        )
    return Result(
        summary=f"{_summary(table, every, labels)}\n{advice}",
        headline=headline,
        figures=[
            plots.bars(f"{metric.name} of each method", scores),
            plots.bars("F1 of the chain for the commonest labels", _commonest(labels)),
        ],
        tables={"methods": every.table(*METRICS.values()), "labels": labels},
        details={
            "labels": table.names,
            "cut": model.cut,
            "labels_per_row": y.sum(axis=1).mean(),
            "fixed_order": best_order,
        },
        files={"held_out.csv": _row_table(table, every, orders)},
        notes=[
            "The chain's probability for a label rests on its earlier decisions, so it is no calibrated chance.",
            "A label's turn is its mean place in the order of decisions. Those decided early are the surest.",
        ],
        model=model,
        rivals={name: partial(_saved, models[shown[name]], table) for name in (FIXED, FOREST) if name in shown},
    )


def _models(options: Options, labels: int) -> dict[str, Model]:
    cut, measure, seed = options.cut, options.measure, options.seed
    chain = DynamicChain(options.trees, options.label_share, cut=cut, measure=measure, random_state=seed)
    random = np.random.default_rng(seed)
    fixed = {
        f"fixed order {number + 1}": clone(chain).set_params(order=random.permutation(labels).tolist())
        for number in range(options.fixed_orders)
    }
    return {CHAIN: chain, **fixed, FOREST: LabelForest(cut=cut, measure=measure, random_state=seed)}


def _fit(model: Model, features: pd.DataFrame, y: Sets) -> tuple[TableEncoder, Model]:
    encoder = TableEncoder().fit(features)
    X = encoder.transform(features)
    if isinstance(model, LabelForest):
        return encoder, clone(model).fit(X, y)
    # A category is tested as often as a number is, at the value of a random row.
    is_number = [value is None for _, value in encoder.encoding_.columns()]
    return encoder, clone(model).fit(X, y, np.where(is_number, 1, X.mean(axis=0)))


def _held_out(features: pd.DataFrame, y: Sets, task: tuple[Fold, Model]) -> tuple[Sets, Indexes]:
    """Give the predicted sets, and a chain's order of decisions for each row."""
    (train, test), model = task
    encoder, model = _fit(model, features.iloc[train], y[train])
    X = encoder.transform(features.iloc[test])
    if isinstance(model, LabelForest):
        return model.predict(X), np.empty(0, np.int64)
    chances, orders = model.decide(X)
    return chances >= model.cut_, orders


def _saved(model: Model, table: LabelSets) -> SavedModel:
    encoder, model = _fit(model, table.features, table.y)
    return SavedModel(encoder.encoding_, model.trees_, table.names, kind="labels", cut=model.cut_)


def _label_table(names: list[str], comparison: Comparison, orders: Indexes) -> pd.DataFrame:
    chain, forest = (
        precision_recall_fscore_support(comparison.truth, comparison.predictions[name], zero_division=0)
        for name in (CHAIN, FOREST)
    )
    columns = {"label": names, "rows": comparison.truth.sum(axis=0), "precision": chain[0], "recall": chain[1]}
    return pd.DataFrame(columns | {"F1": chain[2], "forest's F1": forest[2], "turn": orders.argsort().mean(axis=0) + 1})


def _commonest(labels: pd.DataFrame) -> dict[str, float]:
    top = labels.nlargest(_PLOTTED, "rows")
    return dict(zip(top["label"], top["F1"], strict=True))


def _row_table(table: LabelSets, comparison: Comparison, orders: Indexes) -> pd.DataFrame:
    data, names, back = table.data, table.names, comparison.rows.argsort()
    ids = {name: cells for name, cells in data.raw.items() if name not in {*table.features, *table.columns}}
    found = {
        "place": data.places,
        "actual": [list(compress(names, row)) for row in table.y],
        "chain": [list(compress(names, row)) for row in comparison.predictions[CHAIN][back]],
        "forest": [list(compress(names, row)) for row in comparison.predictions[FOREST][back]],
        "order": [[names[label] for label in order] for order in orders[back]],
    }
    return pd.concat([pd.DataFrame(ids, dtype=object), pd.DataFrame(found)], axis=1)


def _summary(table: LabelSets, comparison: Comparison, labels: pd.DataFrame) -> str:
    features = "1 feature" if (count := table.features.shape[1]) == 1 else f"{count:,} features"
    exact = comparison.scores(METRICS["subset"])[CHAIN]
    text = (
        f"The chain predicts {table.describe()} from {features}, and gets the whole set right"
        f" for {exact:.0%} of {len(table.y):,} held-out rows."
    )
    found = labels[labels["F1"] > 0].sort_values("F1", kind="stable")
    if len(found) > 1:
        best, worst = (f"{row['label']} (F1 {row['F1']:.2f})" for row in (found.iloc[-1], found.iloc[0]))
        text += f" It does best on {best}, and worst on {worst}."
    if missed := labels["label"][labels["F1"] == 0].tolist():
        text += f" It never finds {listed(missed)}."
    return text
