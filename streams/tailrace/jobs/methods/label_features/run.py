"""Ranks features by Relief, and tests the ranking against chance, against shuffled copies and in a forest."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.label_sets import COMMONEST, METRICS, LabelSets, listed, predict_commonest, read_label_sets
from tailrace.jobs.methods.label_features import Options
from tailrace.jobs.result import Result
from tailrace.jobs.validation import Comparison, Fold, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.multilabel import LabelForest, LabelRelief
from tailrace.offline.multilabel.relief import family_p_values, mutual_information
from tailrace.offline.multilabel.sets import Floats, Sets

MOST_FEATURES = 2000
MOST_VALUES = 5_000_000
INFORMATION = "mutual information"
_ALPHA = 0.05
_SHUFFLES_IN_A_TASK = 50
_FOREST_TREES, _MOST_FOREST_ROWS = 50, 3000
_PLOTTED = 20


def run(context: Context, options: Options) -> Result:
    table = read_label_sets(context.data, options)
    features, y, count = table.features, table.y, table.features.shape[1]
    at_most(count, MOST_FEATURES, "features", "choose some with --features")
    at_most(features.size, MOST_VALUES, "values", "use fewer rows or features")
    top = options.top or min(20, (count + 2) // 3)
    if top >= count:
        raise JobError(f"there are too few features to choose the best {top}: {count}")

    X, categorical = _matrix(features)
    relief = LabelRelief(options.distance, options.neighbours, options.sample, categorical.tolist(), options.seed)
    with context.terminal.progress("Finding neighbours", None):
        fitted = clone(relief).fit(X, y)
    if not fitted.feature_importances_.any():
        advice = "try --distance hamming" if options.distance != "hamming" else "raise --neighbours, or add features"
        raise JobError(f"no feature can be weighed, since neighbouring rows all differ alike; {advice}")
    seeds = np.random.SeedSequence(options.seed).generate_state(options.shuffles + options.copies).tolist()
    copy_seeds, seeds = seeds[: options.copies], seeds[options.copies :]
    batches = [seeds[first : first + _SHUFFLES_IN_A_TASK] for first in range(0, len(seeds), _SHUFFLES_IN_A_TASK)]
    shuffled = np.vstack(context.map(fitted.shuffled_importances, batches, "Shuffling labels"))
    ranking = pd.DataFrame(
        {
            "feature": features.columns,
            "weight": fitted.feature_importances_,
            "p": family_p_values(fitted.feature_importances_, shuffled),
            INFORMATION: mutual_information(X, y, categorical),
            **fitted.by_distance_,
        }
    ).sort_values("weight", ascending=False, kind="stable")

    copies = pd.DataFrame(context.map(partial(_among_copies, relief, X, y), copy_seeds, "Ranking among copies")).mean()
    folds = make_folds(y, options.folds, options.seed)
    found = context.map(partial(_held_out, relief, features, y, top), folds, "Cross-validating")
    predicted = {name: [fold[name] for fold in found] for name in found[0]}
    comparison = Comparison.of(folds, y, predicted | {COMMONEST: predict_commonest(y, folds, "f1")})
    headline = comparison.headline(METRICS["f1"], floor=COMMONEST)

    tables = {"features": ranking, "methods": comparison.table(*METRICS.values())}
    if options.copies:
        tables["copies"] = pd.DataFrame({"ranking": copies.index, "real above copy": copies.to_numpy()})
    best = ranking.head(_PLOTTED)
    return Result(
        summary="\n".join([*_summary(table, ranking, copies, options), f"For a forest: {headline.advice()}"]),
        headline=headline,
        figures=[
            plots.bars("Relief's weight of the best features", dict(zip(best["feature"], best["weight"], strict=True))),
            plots.bars("F1 of a forest on each choice of features", headline.scores),
        ],
        tables=tables,
        details={
            "labels": table.names,
            "top": ranking["feature"].head(top).tolist(),
            "top_by_mutual_information": ranking.nlargest(top, INFORMATION)["feature"].tolist(),
        },
        notes=[
            "Features that repeat each other are all ranked high, so the best few need not be the best set.",
            "A p-value allows for all the features tested. A large one does not show that a feature is useless.",
        ],
    )


def _matrix(features: pd.DataFrame) -> tuple[Floats, NDArray[np.bool_]]:
    """Give the table as numbers, with a mask of the columns that are codes of categories."""
    categorical = (features.dtypes == "object").to_numpy()
    columns = (pd.factorize(column)[0] if column.dtype == object else column for _, column in features.items())
    return np.column_stack(list(columns)).astype(float), categorical


def _among_copies(relief: LabelRelief, X: Floats, y: Sets, seed: int) -> dict[str, float]:
    """Give each ranking's share of pairs of a feature and a copy in which the feature is ahead."""
    doubled, categorical = (
        np.hstack([X, np.random.default_rng(seed).permuted(X, axis=0)]),
        np.array([*(relief.categorical or ())] * 2),
    )
    fitted = clone(relief).set_params(categorical=categorical, random_state=seed).fit(doubled, y)
    scores = {f"Relief, {distance}": weights for distance, weights in fitted.by_distance_.items()}
    scores[INFORMATION] = mutual_information(doubled, y, categorical)
    return {name: roc_auc_score(np.repeat([True, False], X.shape[1]), each) for name, each in scores.items()}


def _held_out(relief: LabelRelief, features: pd.DataFrame, y: Sets, top: int, fold: Fold) -> dict[str, Sets]:
    """Rank on the training rows alone, and predict the others from each choice of features."""
    train, test = fold
    X, categorical = _matrix(features.iloc[train])
    weights = clone(relief).fit(X, y[train]).feature_importances_
    information = mutual_information(X, y[train], categorical)
    choices = {
        f"the best {top} by Relief": np.argsort(-weights, kind="stable")[:top],
        f"the best {top} by {INFORMATION}": np.argsort(-information, kind="stable")[:top],
        "all features": np.arange(len(weights)),
    }
    rows = np.random.default_rng(relief.random_state).permutation(train)[:_MOST_FOREST_ROWS]
    predicted = {}
    for name, choice in choices.items():
        chosen = features.iloc[:, np.sort(choice)]
        forest = make_pipeline(
            TableEncoder(max_levels=30), LabelForest(_FOREST_TREES, random_state=relief.random_state)
        )
        predicted[name] = forest.fit(chosen.iloc[rows], y[rows]).predict(chosen.iloc[test])
    return predicted


def _summary(table: LabelSets, ranking: pd.DataFrame, copies: "pd.Series[float]", options: Options) -> list[str]:
    clear = ranking["feature"][ranking["p"] <= _ALPHA].tolist()
    lines = [f"Relief finds none of {len(ranking):,} features to bear on {table.describe()} beyond chance."]
    if clear:
        found = f"Relief finds {len(clear):,} of {len(ranking):,} features to bear on {table.describe()} beyond chance."
        lines = [f"{found} The strongest first: {listed(clear, 5)}."]
    if options.copies:
        lines.append(
            f"It ranks a real feature above a shuffled copy in {copies[f'Relief, {options.distance}']:.0%} of pairs,"
            f" and {INFORMATION} does in {copies[INFORMATION]:.0%}."
        )
    return lines
