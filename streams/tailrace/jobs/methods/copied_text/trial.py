"""Scores the detector on pairs of texts, against the obvious alternatives."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from tailrace.jobs.result import Headline
from tailrace.jobs.validation import ACCURACY, Comparison, Fold, make_folds
from tailrace.offline.parallel import in_parallel
from tailrace.offline.text.alignment import unhyphenated
from tailrace.offline.text.copies import CopyClassifier, linear_svm

Pairs = list[tuple[str, str]]
FOLDS = 5
_METHOD = "peak of the match counts"
_MOST_HOSTS = 1200
_FEWEST_WORDS, _MOST_WORDS = 20, 300


def on_labels(model: CopyClassifier, pairs: Pairs, copied: NDArray[np.bool_]) -> tuple[Headline, dict[str, Any]]:
    """Cross-validate one SVM on each method's features. Also give the AUC of each one's main feature."""
    split = [(unhyphenated(first), unhyphenated(second)) for first, second in pairs]
    features = {
        _METHOD: model.features(pairs),
        "shared 5-grams": np.log1p([[len(_grams(a) & _grams(b))] for a, b in split]),
        "word-set Jaccard": np.array([[len({*a} & {*b}) / max(1, len({*a, *b}))] for a, b in split]),
    }
    seed = model.random_state
    folds = make_folds(copied, FOLDS, seed, stratify=True)
    predicted = {name: list(in_parallel(partial(_held_out, X, copied, seed), folds)) for name, X in features.items()}
    measured = f"{FOLDS}-fold cross-validation on {len(pairs):,} labelled pairs"
    headline = replace(Comparison.of(folds, copied, predicted).headline(ACCURACY), measured=measured)
    return headline, {"auc": {name: roc_auc_score(copied, X[:, 0]) for name, X in features.items()}}


def _held_out(X: NDArray[Any], copied: NDArray[np.bool_], seed: int, fold: Fold) -> Any:
    train, test = fold
    return linear_svm(seed).fit(X[train], copied[train]).predict(X[test])


def on_planted(model: CopyClassifier, texts: list[str]) -> tuple[Headline, dict[str, Any]]:
    """Pair texts with their nearest neighbours, and put a run of the neighbour into every other one."""
    random = np.random.default_rng(model.random_state)
    distinct = dict.fromkeys(tuple(unhyphenated(text)[:_MOST_WORDS]) for text in texts)
    hosts = [each for each in distinct if len(each) >= _FEWEST_WORDS]
    hosts = [hosts[row] for row in random.permutation(len(hosts))[:_MOST_HOSTS]]
    if len(hosts) < 2 * FOLDS:
        why = f"a trial needs {2 * FOLDS} different texts of {_FEWEST_WORDS} words"
        return Headline("accuracy", {_METHOD: np.nan, "shared 5-grams": np.nan}, why), {}
    weights = TfidfVectorizer(analyzer=list).fit_transform(hosts)
    nearest = ((weights @ weights.T).toarray() - 2 * np.eye(len(hosts))).argmax(axis=1)
    copied = np.arange(len(hosts)) % 2 == 0
    pairs = []
    for host, other, plant in zip(hosts, (hosts[row] for row in nearest), copied, strict=True):
        length = min(len(other), round(len(host) * random.uniform(0.1, 0.2))) if plant else 0
        start, place = random.integers(len(other) - length + 1), random.integers(len(host) + 1)
        pairs.append((" ".join(host[:place] + other[start : start + length] + host[place:]), " ".join(other)))
    headline, details = on_labels(model, pairs, copied)
    measured = f"{FOLDS}-fold cross-validation on {len(pairs):,} similar pairs, half with a run of 10-20% planted"
    return replace(headline, measured=measured), details


def _grams(text: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(text[skip:] for skip in range(5)), strict=False))
