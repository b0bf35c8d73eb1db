"""Scores recordings, and reports on their subjects."""

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.keystrokes import Options
from tailrace.jobs.methods.keystrokes.screen import STATISTICS, screen
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.sequences import group_rows, moments
from tailrace.offline.keystrokes import HoldVariability
from tailrace.offline.sequences import Floats

__all__ = ["run"]

_ENOUGH_KEYS = 200
_NO_DIAGNOSIS = "This is a measure of typing variability. It is no diagnosis."
_CAUTION = (
    "No diagnosis follows from a score. Keyboards, skill, tiredness and the text all move it, and its quantiles were"
    " chosen on one study of 85 people."
)


def run(context: Context, options: Options) -> Result:
    context.data.require_rows(2, "a pair of keystrokes")
    groups = group_rows(context.data, [options.subject, options.recording], options.press)
    holds = _read_holds(context.data, options)
    series = [holds[rows[: options.first]] for rows in groups.values()]
    recordings = pd.DataFrame(list(groups), columns=["subject", "recording"][: 1 + bool(options.recording)])
    recordings["keystrokes"] = [np.isfinite(each).sum() for each in series]
    recordings = recordings.join(_measure(context, series, options, "Scoring"))
    scored = _scored(context, recordings)
    by_subject = scored.groupby("subject", sort=False)
    subjects = by_subject.agg(recordings=("macd", "size"), keystrokes=("keystrokes", "sum"))
    subjects = subjects.join(by_subject[list(STATISTICS)].mean())
    macd = subjects["macd"]
    lines = [
        f"From one long key hold to the next, the length changes by {macd.median():.4g} for the median of"
        f" {len(subjects):,} subjects, in the holds' unit."
        f" That score runs from {macd.min():.4g} to {macd.max():.4g}."
    ]
    tables, figures = {}, []
    if options.target is None:
        headline = _agreement(context, series, options)
    else:
        found = screen(context, options, options.target, scored)
        subjects = subjects.join(found.subjects)
        headline, tables, figures = found.headline, {"comparison": found.comparison}, [found.curves]
        lines.append(found.summary)
    return Result(
        summary="\n".join([*lines, _NO_DIAGNOSIS]),
        headline=headline,
        figures=[_plot_scores(subjects), *figures],
        tables=tables | {"subjects": subjects.reset_index()},
        files={"recordings.csv": recordings},
        notes=[_CAUTION],
    )


def _read_holds(data: Data, options: Options) -> Floats:
    """A hold that is left out stays as NaN, so that its neighbours do not become a pair."""
    if options.release and options.press:
        down, up = moments(data, options.press), moments(data, options.release)
        if down.dtype != up.dtype:
            raise JobError(f"{options.press!r} and {options.release!r} must both hold numbers, or both hold times")
        holds: Floats = (up - down).astype(float)
    else:
        holds = data.numbers(options.hold, missing=True)
    too_long = holds >= (options.max_hold or np.inf)
    for rows, why in ((np.isnan(holds), "are missing"), (holds < 0, "are negative"), (too_long, "reach --max-hold")):
        if rows.any():
            data.warn(f"{rows.sum():,} of {len(holds):,} holds {why}, and are left out")
            holds[rows] = np.nan
    return holds


def _measure(context: Context, series: list[Floats], options: Options, description: str) -> pd.DataFrame:
    models = [HoldVariability(options.low, options.high, statistic) for statistic in STATISTICS]
    columns = {each.statistic: each.fit_transform(series)[:, 0] for each in context.steps(models, description)}
    return pd.DataFrame(columns)


def _scored(context: Context, recordings: pd.DataFrame) -> pd.DataFrame:
    scored = recordings.dropna(subset="macd")
    why = "two consecutive holds between --low and --high"
    if scored.empty:
        raise JobError(f"No recording in {context.data.name} has {why}; check --subject, --recording and --max-hold")
    if lost := len(recordings) - len(scored):
        context.warn(f"{lost:,} recordings lack {why}, and have no score")
    if short := (scored["keystrokes"] < _ENOUGH_KEYS).sum():
        context.warn(f"{short:,} recordings have fewer than {_ENOUGH_KEYS} keystrokes, so their scores are rough")
    return scored


def _agreement(context: Context, series: list[Floats], options: Options) -> Headline:
    """With no groups to tell apart, ask whether a score ranks recordings alike in both their halves."""
    early, late = (
        _measure(context, [np.array_split(each, 2)[half] for each in series], options, "Scoring halves")
        for half in (0, 1)
    )
    both = early["macd"].notna() & late["macd"].notna()
    scores = {
        name: pd.concat([early[statistic], late[statistic]], axis=1)[both].corr("spearman", 3).to_numpy()[0, 1]
        for statistic, name in STATISTICS.items()
    }
    measured = f"over {both.sum():,} recordings" if both.sum() >= 3 else "not measured, as it takes three recordings"
    return Headline("Spearman correlation of a recording's halves", scores, measured)


def _plot_scores(subjects: pd.DataFrame) -> go.Figure:
    groups = subjects["group"].fillna("no group") if "group" in subjects else pd.Series("all", subjects.index)
    boxes = (
        go.Box(x=each["macd"], name=name, text=each.index, boxpoints="all", pointpos=0, jitter=0.6)
        for name, each in subjects.groupby(groups)
    )
    title = "Each subject's score (no diagnosis)"
    return plots.figure(title, *boxes, x="MACD", y="group", yaxis_type="category", showlegend=False, height=340)
