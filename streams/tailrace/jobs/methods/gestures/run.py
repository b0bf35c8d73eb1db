"""Describes and classifies the traces, and reports on them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.gestures import Options
from tailrace.jobs.methods.gestures.reading import list_gestures, read_traces
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.scoring import in_batches, prediction_table
from tailrace.jobs.validation import ACCURACY, Fold, cross_validate, make_folds
from tailrace.offline.fitted import neighbours_part, votes_part
from tailrace.offline.gestures.strokes import FRAME, BezierFeatures, StrokeClassifier, resample
from tailrace.offline.ordinary import OrdinaryClassifier
from tailrace.offline.saved import Encoding, Feature, Part, SavedModel
from tailrace.offline.sequences import Floats

__all__ = ["apply", "run"]

_MOST_LABELLED, _MOST_TUNED, _MOST_CLASSES = 10_000, 2_000, 100
_METHOD, _NEAREST = "Bezier curves and SVM", "nearest neighbour"
_CURVES, _POINTS = "stroke's curves", "stroke's points"
_SHOWN, _ACROSS, _CELL = 24, 8, 1.4 * FRAME
_SKETCH = "A trace from orientation is a sketch of the shape, not a measured path: it assumes a stiff wrist."


def run(context: Context, options: Options) -> Result:
    table, rows = list_gestures(context.data, options)
    plan = _folds(table.dropna(subset="label"), options) if options.target else None
    traces = read_traces(context, options, rows)
    if still := sum(not np.ptp(each, axis=0).any() for each in traces):
        context.warn(f"{still:,} gestures never move, so they have no shape")
    bezier = BezierFeatures(options.pieces)
    features = bezier.transform(traces)
    if plan is None:
        result = _describe(table, traces, bezier.inverse_transform(features), options)
    else:
        result, table = _classify(context, options, table, traces, *plan)
    files: dict[str, Any] = {
        "gestures.csv": table.join(pd.DataFrame(features.round(3), columns=bezier.get_feature_names_out())),
        "traces.jsonl": [
            {"gesture": name, "points": each} for name, each in zip(table["gesture"], traces, strict=True)
        ],
    }
    return replace(result, files=files, notes=[*result.notes, _SKETCH] if options.orientation else result.notes)


def _folds(known: pd.DataFrame, options: Options) -> tuple[list[Fold], str]:
    limit = _MOST_TUNED if options.tune else _MOST_LABELLED
    at_most(len(known), limit, "labelled gestures", "training can be quadratic, so label a sample")
    labels, counts = known["label"].to_numpy(), known["label"].value_counts()
    at_most(len(counts), _MOST_CLASSES, "classes", "there is a model for each pair of them")
    if len(counts) < 2:
        raise JobError(f"expected at least 2 classes in {options.target!r}, found {len(counts)}")
    if counts.min() < 2:
        raise JobError(f"the class {counts.idxmin()!r} has too few gestures: 1, and each needs at least 2")
    if not options.person:
        count = min(options.folds, int(counts.min()))
        return make_folds(labels, count, options.seed, stratify=True), f"{count}-fold cross-validation"
    for name in known["gesture"][known["person"].isna()]:
        raise JobError(f"the gesture {name!r} has no {options.person!r}")
    if (people := known["person"].nunique()) < 2:
        raise JobError(f"holding people out needs at least 2 in {options.person!r}; leave out --person")
    measured = "leaving one person out" if people <= options.folds else f"{options.folds} folds of whole people"
    return make_folds(labels, min(options.folds, people), options.seed, groups=known["person"].to_numpy()), measured


def _classify(
    context: Context, options: Options, table: pd.DataFrame, traces: list[Floats], folds: list[Fold], measured: str
) -> tuple[Result, pd.DataFrame]:
    known = table["label"].notna().to_numpy()
    strokes = np.fromiter(traces, dtype=object)
    labels = table["label"].to_numpy()[known]
    model = StrokeClassifier(options.pieces, options.cost, options.tune)
    spaced = FunctionTransformer(partial(_spaced, options.pieces))
    models = {
        _METHOD: model,
        _NEAREST: make_pipeline(spaced, KNeighborsClassifier(1)),
        FOREST: make_pipeline(spaced, OrdinaryClassifier(random_state=options.seed)),
    }
    found = cross_validate(context, models, strokes[known], labels, folds)
    predictions = np.empty(len(table), object)
    predictions[np.flatnonzero(known)[found.rows]] = found.predictions[_METHOD]
    headline = replace(found.headline(ACCURACY), measured=measured)
    model.fit(strokes[known], labels)
    right = headline.scores[_METHOD]
    summary = f"{options.target} is recognised rightly in {right:.1%} of {known.sum():,} held-out gestures."
    if not known.all():
        predictions[~known] = model.predict(strokes[~known])
        summary += f" {np.sum(~known):,} with no label have a prediction in gestures.csv."
    names, firsts = np.unique(labels, return_index=True)
    confusion = confusion_matrix(labels, predictions[known], labels=names)
    figures = [
        _plot_traces("The first gesture of each class", names, strokes[known][firsts]),
        plots.heatmap("Held-out gestures", confusion, names, names, "predicted", "true").update_layout(height=560),
    ]
    notes = (
        [] if options.person else ["Without --person, the figure says little about people who are new to the model."]
    )
    classes = _class_table(names, confusion)
    if (worst := classes.iloc[0])["recall"] < 1:
        summary += (
            f" The hardest is {worst['class']} ({worst['recall']:.0%}), taken for {worst['most_often_taken_for']}."
        )
    result = Result(
        f"{summary}\n{headline.advice()}",
        headline,
        figures,
        {"classes": classes},
        notes=notes,
        model=_saved(votes_part(model.svm_, model.svm_.gamma), labels, _CURVES, options),
        rivals={name: partial(_train, name, strokes[known], labels, options) for name in (_NEAREST, FOREST)},
    )
    return result, table.assign(prediction=predictions)


def apply(context: Context, options: Options, model: SavedModel) -> pd.DataFrame:
    """There are no probabilities, since the support vector machine gives only votes."""
    table, rows = list_gestures(context.data, options.model_copy(update={"target": None, "person": None}))
    traces = read_traces(context, options, rows)
    features = (
        BezierFeatures(options.pieces).transform(traces) if model.kind == _CURVES else _spaced(options.pieces, traces)
    )
    return table.join(prediction_table(model, in_batches(model.function, features))["prediction"])


def _spaced(pieces: int, strokes: Any) -> Floats:
    return np.array([resample(stroke, 3 * pieces + 1).ravel() for stroke in strokes])


def _train(name: str, strokes: Any, labels: NDArray[Any], options: Options) -> SavedModel:
    points = _spaced(options.pieces, strokes)
    forest = OrdinaryClassifier(random_state=options.seed)
    part = neighbours_part(points, labels, 1) if name == _NEAREST else forest.fit(points, labels).as_part()
    return _saved(part, labels, _POINTS, options)


def _saved(part: Part, labels: NDArray[Any], kind: str, options: Options) -> SavedModel:
    encoding = Encoding([Feature(name) for name in BezierFeatures(options.pieces).get_feature_names_out()])
    return SavedModel(encoding, part, np.unique(labels).tolist(), kind)


def _class_table(names: NDArray[Any], confusion: NDArray[np.int64]) -> pd.DataFrame:
    wrong = confusion - np.diag(confusion.diagonal())
    columns = {
        "class": names,
        "gestures": confusion.sum(axis=1),
        "recall": confusion.diagonal() / confusion.sum(axis=1),
        "most_often_taken_for": np.where(wrong.any(axis=1), names[wrong.argmax(axis=1)], np.array(None)),
    }
    return pd.DataFrame(columns).sort_values("recall", kind="stable")


def _describe(table: pd.DataFrame, traces: list[Floats], curves: Floats, options: Options) -> Result:
    """With no classes, compare the curves with straight lines through as many points."""
    exact = np.array([resample(each, curves.shape[1]) for each in traces])
    corners = np.array([resample(each, 3 * options.pieces + 1) for each in traces])
    places = np.linspace(0, corners.shape[1] - 1, curves.shape[1])
    lines = np.apply_along_axis(lambda axis: np.interp(places, np.arange(len(axis)), axis), 1, corners)
    fits = {"Bezier curves": curves, "straight lines": lines}
    scores = {name: float(np.linalg.norm(each - exact, axis=2).mean()) for name, each in fits.items()}
    measured = f"with {corners.shape[1]} points each, in a frame {FRAME} wide"
    return Result(
        f"{len(traces):,} gestures are traced, and each is described by {corners[0].size} numbers in gestures.csv."
        f" The curves lie {scores['Bezier curves'] / FRAME:.1%} of a gesture's size from its trace, on average."
        " To recognise gestures, name their classes with --target.",
        Headline("mean distance from the trace", scores, measured, higher_is_better=False),
        [_plot_traces("The first gestures", table["gesture"], traces)],
    )


def _plot_traces(title: str, names: Any, traces: Any) -> go.Figure:
    shown = list(zip(names[:_SHOWN], traces, strict=False))
    axis = {"visible": False}
    height = 130 + 125 * -(-len(shown) // _ACROSS)
    figure = plots.figure(f"{title} (a dot marks the start)", xaxis=axis, yaxis=axis, showlegend=False, height=height)
    for number, (name, trace) in enumerate(shown):
        corner = np.array([number % _ACROSS, -(number // _ACROSS)]) * _CELL
        x, y = (resample(trace, 200) + corner).T
        dots = {"size": [9] + [0] * (len(x) - 1), "opacity": 1, "line": {"width": 0}}
        figure.add_scatter(x=x, y=y, name=name, mode="lines+markers", marker=dots, hoverinfo="name")
        figure.add_annotation(x=corner[0] + FRAME / 2, y=corner[1] - 10, text=name[:20], showarrow=False)
    return figure.update_yaxes(scaleanchor="x")
