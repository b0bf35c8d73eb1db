"""Measures how well a score tells two groups of subjects apart."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from scipy.stats import norm, rankdata
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.keystrokes import Options
from tailrace.jobs.result import Headline
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.sequences import group_rows, one_each
from tailrace.jobs.validation import Fold, make_folds
from tailrace.offline.keystrokes import Statistic
from tailrace.offline.ordinary import OrdinaryClassifier
from tailrace.offline.sequences import Floats

__all__ = ["STATISTICS", "Screen", "compare_aucs", "screen"]

STATISTICS: dict[Statistic, str] = {"macd": "MACD", "std": "standard deviation", "mean": "mean hold"}
_MOST_COHORTS = 100
_Model = tuple[Any, list[str]]
"""An estimator, and the statistics that it learns from."""


@dataclass(frozen=True)
class Screen:
    summary: str
    headline: Headline
    comparison: pd.DataFrame
    curves: go.Figure
    subjects: pd.DataFrame
    """The `group` and `model_score` of each. No subject's own group had a part in its score."""


def screen(context: Context, options: Options, target: str, recordings: pd.DataFrame) -> Screen:
    facts, rivals = _read_subjects(context, options, target, pd.Index(recordings["subject"].unique()))
    known = facts.dropna(subset="group")
    positive = _positive(known["group"], target, options.positive)
    truth = known["group"] == positive
    folds, measured = _folds(known, truth.to_numpy(), options)
    # Unscaled, the default penalty would flatten a model of holds in seconds.
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    models: dict[str, _Model] = {name: (logistic, [statistic]) for statistic, name in STATISTICS.items()}
    models[FOREST] = OrdinaryClassifier(random_state=options.seed), list(STATISTICS)
    tasks = [(model, truth.iloc[fit], truth.index[test]) for fit, test in folds for model in models.values()]
    found = context.map(partial(_predict, recordings), tasks, "Cross-validating")
    scores = {name: pd.concat(found[at :: len(models)]) for at, name in enumerate(models)}
    held_out = pd.DataFrame(scores).loc[known.index].join(rivals.add_prefix("column "))
    for name in held_out.columns[held_out.isna().any()]:
        raise JobError(f"the {name} has no value for the subject {held_out[name].isna().idxmax()!r}")
    model_score = scores["MACD"]
    if len(known) < len(facts):
        context.warn(f"{len(facts) - len(known):,} subjects have no {target!r}; they are scored, but not evaluated")
        others = _predict(recordings, (models["MACD"], truth, facts.index.difference(known.index)))
        model_score = pd.concat([model_score, others])
    table = compare_aucs(held_out, truth.to_numpy())
    own, aucs = table.iloc[0], dict(zip(table["score"], table["auc"], strict=True))
    by_subject = dict(zip(aucs, _influences(held_out, truth.to_numpy()).T.tolist(), strict=True))
    headline = Headline("AUC", aucs, f"{len(known):,} subjects, {measured}", by_fold=by_subject)
    return Screen(
        f"It tells subjects whose {target} is {positive} from the rest with an AUC of {own['auc']:.3f}"
        f" (95% interval {own['auc_low']:.2f} to {own['auc_high']:.2f}).\n{headline.advice()}",
        headline,
        table,
        _plot_curves(held_out, truth.to_numpy()),
        facts[["group"]].assign(model_score=model_score),
    )


def compare_aucs(scores: pd.DataFrame, truth: NDArray[np.bool_]) -> pd.DataFrame:
    """Give each column's AUC, its 95% interval, and the p-value of its gap to the first, by DeLong's method."""
    shares = _placements(scores, truth)

    def error(parts: list[Floats]) -> Any:
        return np.sqrt(sum(each.var(axis=0, ddof=1) / len(each) for each in parts))

    auc, margin = shares[0].mean(axis=0), norm.ppf(0.975) * error(shares)
    gap_error = error([each - each[:, :1] for each in shares])
    z = np.abs(auc - auc[0]) / np.where(gap_error > 0, gap_error, np.nan)
    interval = {"auc_low": (auc - margin).clip(0), "auc_high": (auc + margin).clip(max=1)}
    return pd.DataFrame({"score": scores.columns, "auc": auc, **interval, "p_against_macd": 2 * norm.sf(z)})


def _placements(scores: pd.DataFrame, truth: NDArray[np.bool_]) -> list[Floats]:
    """For each subject of each group, give the share of the other group that scores lower."""
    values = scores.to_numpy(float)
    ranks = rankdata(values, axis=0)
    return [(ranks[side] - rankdata(values[side], axis=0)) / np.sum(~side) for side in (truth, ~truth)]


def _influences(scores: pd.DataFrame, truth: NDArray[np.bool_]) -> Floats:
    """Give each subject a part in each AUC, such that the standard error of their mean is about DeLong's."""
    positives, negatives = _placements(scores, truth)
    return np.vstack([(each - each.mean(axis=0)) * len(truth) / len(each) for each in (positives, -negatives)])


def _read_subjects(
    context: Context, options: Options, target: str, names: "pd.Index[str]"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    data = context.read(options.subjects) if options.subjects else context.data
    rows = {key[0]: each for key, each in group_rows(data, [options.subject]).items()}
    columns = {"group": target} | ({"cohort": options.cohort} if options.cohort else {})
    facts = {name: one_each(data, column, rows.values(), "subject") for name, column in columns.items()}
    rivals = pd.DataFrame({name: data.numbers(name, missing=True) for name in data.select(options.rivals)})
    if options.rivals:
        rivals = rivals.groupby(data.ids(options.subject)).mean()
    return pd.DataFrame(facts, index=list(rows)).reindex(names), rivals.reindex(names)


def _positive(groups: "pd.Series[str]", target: str, wanted: str | None) -> str:
    counts = groups.value_counts().sort_index()
    listed = ", ".join(f"{str(name)[:30]!r} has {count:,}" for name, count in counts.iloc[:4].items()) or "none has one"
    if len(counts) != 2 or counts.min() < 2:
        raise JobError(f"expected 2 groups in {target!r}, each of at least 2 subjects with a score; {listed}")
    if wanted is not None and wanted not in counts:
        raise JobError(f"--positive {wanted!r} is no group in {target!r}; {listed}")
    return wanted or str(counts.index[-1])


def _folds(known: pd.DataFrame, truth: NDArray[np.bool_], options: Options) -> tuple[list[Fold], str]:
    if not options.cohort:
        count = min(options.folds, int(np.bincount(truth).min()))
        return make_folds(truth, count, options.seed, stratify=True), f"{count}-fold cross-validation"
    cohorts = known["cohort"]
    if cohorts.isna().any():
        raise JobError(f"the subject {cohorts.isna().idxmax()!r} has no {options.cohort!r}")
    at_most(cohorts.nunique(), _MOST_COHORTS, "cohorts", "leave out --cohort to cross-validate")
    if cohorts.groupby(truth).nunique().min() < 2:
        raise JobError(f"each group must be in at least 2 cohorts of {options.cohort!r}, to be learned from the others")
    return list(LeaveOneGroupOut().split(truth, groups=cohorts)), "each cohort predicted from the others"


def _predict(recordings: pd.DataFrame, task: tuple[_Model, "pd.Series[bool]", "pd.Index[str]"]) -> "pd.Series[float]":
    """Learn from single recordings of the subjects in `truth`, and average over those of each wanted subject."""
    (estimator, columns), truth, wanted = task
    train, test = (recordings[recordings["subject"].isin(names)] for names in (truth.index, wanted))
    model = clone(estimator).fit(train[columns], train["subject"].map(truth))
    chances: pd.Series[float] = pd.Series(model.predict_proba(test[columns])[:, 1], test["subject"])
    return chances.groupby(level=0).mean()


def _plot_curves(scores: pd.DataFrame, truth: NDArray[np.bool_]) -> go.Figure:
    curves = {name: roc_curve(truth, scores[name])[:2] for name in scores.columns}
    figure = plots.lines("ROC curves of held-out subjects", curves, "false positive rate", "true positive rate")
    return figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "color": "#6b7785"})
