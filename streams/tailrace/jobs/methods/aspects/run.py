"""Runs `aspects`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.documents import read_documents, read_words
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.aspects import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.validation import cross_validate, make_folds
from tailrace.offline.errors import Unsuitable
from tailrace.offline.text.aspects import AspectTagger, english_sentiments

Tags = NDArray[np.bool_]
_SIGNS = {"positive": 1, "negative": -1, "neutral": 0}
_COLOURS = {"positive": "#2e9468", "negative": "#c23b4b", "neutral": "#aab3bf"}
_MOST_ASPECTS = 50
_FOLDS, _LEAST_LABELLED = 5, 20
_METRIC = "mean Jaccard index"
_COMMONEST, _SUPERVISED = "always the commonest aspect", "linear model trained on the labels"


def run(context: Context, options: Options) -> Result:
    data = context.data
    data.require_rows(10)
    ids, texts = read_documents(data, options)
    model = _tagger(context.read(options.seeds), options)
    aspects = list(model.seeds or ())
    if options.otherwise is not None and options.otherwise not in aspects:
        raise JobError(f"--otherwise {options.otherwise} is not among the aspects: {', '.join(aspects)}")
    truth = _read_labels(data, options.labels, aspects) if options.labels else None
    with context.terminal.progress("Factorising", None):
        shares = model.fit(texts).transform(texts)
        fallback = np.array([aspect == options.otherwise for aspect in aspects])
        tags, signs = _filled(shares >= options.threshold, fallback), model.polarity(texts)
    table, details = _aspect_table(model, tags, signs), {"unused_seeds": model.unused_seeds_}
    scores: dict[str, Any] = {}
    if truth is None:
        headline = _without_seeds(model, texts, options.seed)
    else:
        learned = _supervised(context, texts, truth[0], options.seed)
        headline = _against_labels(tags, model.match(texts), learned, truth[0])
        table["f1"], scores = _label_scores(tags, signs, *truth)
    names = {sign: name for name, sign in _SIGNS.items()}
    rows = [(ids[i], aspects[k], shares[i, k], names[signs[i, k]]) for i, k in np.argwhere(tags)]
    counted = ", ".join(f"{each.aspect} {each.texts:,} ({each.negative:,} negative)" for each in table.itertuples())
    return Result(
        summary=f"{tags.any(axis=1).sum():,} of {len(texts):,} texts have an aspect: {counted}."
        + (f"\n{headline.advice()}" if truth else ""),
        headline=headline,
        figures=[_plot(table)],
        tables={"aspects": table, "terms": _term_table(model)},
        details=details | scores,
        files={"tags.csv": pd.DataFrame(rows, columns=["id", "aspect", "share", "polarity"])},
        notes=["A text is neutral when it has no sentiment word, or as many of each sign."],
    )


def _tagger(table: Data, options: Options) -> AspectTagger:
    seeds: dict[str, list[str]] = {}
    signs: dict[str, dict[str, int]] = {}
    polarities = table.texts("polarity") if table.has("polarity") else [""] * len(table)
    for row, (aspect, word, polarity) in enumerate(
        zip(table.texts("aspect"), table.ids("word"), polarities, strict=True)
    ):
        if aspect:
            seeds.setdefault(aspect, [aspect])
        if polarity in _SIGNS:
            signs.setdefault(aspect, {})[word] = _SIGNS[polarity]
        elif polarity or not aspect:
            raise table.error(row, "a word needs an aspect alone, or a polarity of positive, negative or neutral")
        else:
            seeds[aspect].append(word)
    at_most(len(seeds), _MOST_ASPECTS, "aspects", "join some")
    return AspectTagger(
        seeds,
        {aspect: signs.get("", {}) | signs.get(aspect, {}) for aspect in seeds},
        english_sentiments() if options.lexicon and options.language == "english" else None,
        language=None if options.language == "none" else options.language,
        stop_words=read_words(options.stop_words),
        negations=read_words(options.negations),
        random_state=options.seed,
        **options.model_dump(include={"threshold", "terms", "extend", "prior", "alpha", "beta", "rounds"}),
    )


def _read_labels(data: Data, column: str, aspects: list[str]) -> tuple[Tags, NDArray[np.int64]]:
    tags = np.zeros((len(data), len(aspects)), bool)
    signs = np.zeros(tags.shape, np.int64)
    for row, labels in enumerate(data.lists(column)):
        for label in map(str, labels):
            aspect, _, polarity = (label, "", "neutral") if label in aspects else label.rpartition(":")
            if aspect not in aspects or polarity not in _SIGNS:
                raise data.error(
                    row, f"{label!r} is not one of {', '.join(aspects)}, alone or as in {aspects[0]}:positive"
                )
            tags[row, aspects.index(aspect)] = True
            signs[row, aspects.index(aspect)] += _SIGNS[polarity]
    if not tags.any():
        raise JobError(f"{data.name} has no labels in {column!r}")
    return tags, np.sign(signs)


def _filled(tags: Tags, fallback: Tags) -> Tags:
    return tags | (~tags.any(axis=1, keepdims=True) & fallback)


def _commonest(tags: Tags) -> Tags:
    return np.asarray(np.arange(tags.shape[1]) == tags.sum(axis=0).argmax())


def _jaccards(tags: Tags, truth: Tags) -> list[float]:
    """Score each text that has a true aspect."""
    known = truth.any(axis=1)
    return list((tags & truth).sum(axis=1)[known] / (tags | truth).sum(axis=1)[known])


def _headline(rivals: dict[str, Tags], truth: Tags, texts: str) -> Headline:
    by_text = {name: _jaccards(each, truth) for name, each in rivals.items()}
    scores = {name: float(np.mean(each)) for name, each in by_text.items()}
    return Headline(_METRIC, scores, f"{truth.any(axis=1).sum():,} {texts}", by_fold=by_text, floor=_COMMONEST)


def _against_labels(tags: Tags, matched: Tags, learned: Tags | None, truth: Tags) -> Headline:
    rivals = {
        "WS4ABSA": tags,
        "seed match": matched,
        "seed match, else the commonest aspect": _filled(matched, _commonest(truth)),
        _COMMONEST: _commonest(truth),
    }
    return _headline(rivals | ({} if learned is None else {_SUPERVISED: learned}), truth, "labelled texts")


def _supervised(context: Context, texts: list[str], truth: Tags, seed: int) -> Tags | None:
    """Cross-validate the ordinary model for texts, which learns from the labels and has no seeds."""
    known = np.flatnonzero(truth.any(axis=1))
    if len(known) < _LEAST_LABELLED:
        return None
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, max_features=100_000)
    model = make_pipeline(words, RidgeClassifier())
    labelled, folds = np.array(texts, dtype=object)[known], make_folds(known, _FOLDS, seed)
    found = cross_validate(
        context, {_SUPERVISED: model}, labelled, truth[known].astype(int), folds, "decision_function"
    )
    margins, tags = found.predictions[_SUPERVISED], np.zeros(truth.shape, bool)
    tags[known[found.rows]] = (margins > 0) | (margins == margins.max(axis=1, keepdims=True))
    return tags


def _without_seeds(model: AspectTagger, texts: list[str], seed: int) -> Headline:
    """Fit on half of the texts. In the others, hide the seeds and see if their aspects are still found."""
    shuffled = [texts[row] for row in np.random.default_rng(seed).permutation(len(texts))]
    train, test = shuffled[::2], shuffled[1::2]
    truth = model.match(test)
    scores = {"WS4ABSA": np.nan, _COMMONEST: np.nan}
    hidden = "held-out texts with their seeds hidden"
    try:
        half = clone(model).fit(train)
    except Unsuitable:
        return Headline(_METRIC, scores, "too few texts have seeds to hold any out")
    if not truth.any():
        return Headline(_METRIC, scores, f"0 {hidden}")
    found = half.transform(test, hide_seeds=True) >= model.threshold
    return _headline({"WS4ABSA": found, _COMMONEST: _commonest(model.match(train))}, truth, hidden)


def _label_scores(
    tags: Tags, signs: NDArray[np.int64], truth: Tags, true_signs: NDArray[np.int64]
) -> tuple[Any, dict[str, Any]]:
    """Give each aspect's F1, and score polarity where the aspect is right."""
    hits = tags & truth
    f1 = 2 * hits.sum(axis=0) / np.maximum(1, tags[truth.any(axis=1)].sum(axis=0) + truth.sum(axis=0))
    polar = hits & (true_signs != 0)
    if not (decided := polar & (signs != 0)).any():
        return f1, {}
    return f1, {
        "polarity_accuracy": np.mean(signs[decided] == true_signs[decided]),
        "polarity_accuracy_of_one_sign": max(np.mean(true_signs[decided] == sign) for sign in (1, -1)),
        "share_given_a_polarity": decided.sum() / polar.sum(),
    }


def _aspect_table(model: AspectTagger, tags: Tags, signs: NDArray[np.int64]) -> pd.DataFrame:
    counts = {name: (tags & (signs == sign)).sum(axis=0) for name, sign in _SIGNS.items()}
    return pd.DataFrame({"aspect": model.aspects_, "texts": tags.sum(axis=0), **counts})


def _term_table(model: AspectTagger) -> pd.DataFrame:
    origins = np.where(model.is_seed_, "seed", np.where(model.is_added_, "similar to a seed", "learned"))
    rows = [
        (aspect, model.terms_[term], model.components_[k, term], origins[term, k])
        for k, aspect in enumerate(model.aspects_)
        for term in np.argsort(-model.components_[k], kind="stable")[:15]
        if model.components_[k, term] > 0
    ]
    return pd.DataFrame(rows, columns=["aspect", "term", "weight", "origin"])


def _plot(table: pd.DataFrame) -> go.Figure:
    bars = (
        go.Bar(x=table[name], y=table["aspect"], name=name, orientation="h", marker_color=colour)
        for name, colour in _COLOURS.items()
    )
    layout: dict[str, Any] = {"barmode": "stack", "legend_traceorder": "normal", "height": 180 + 35 * len(table)}
    return plots.figure("Sentiment by aspect", *bars, x="texts", **layout).update_yaxes(autorange="reversed")
