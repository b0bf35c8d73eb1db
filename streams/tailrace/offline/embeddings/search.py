"""Changes one of word2vec's settings at a time, keeping what makes neighbours more stable."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from sys import intern
from typing import Any, NamedTuple, Self

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from sklearn.base import BaseEstimator

from tailrace.offline.embeddings.measures import Floats, closeness, company, stability
from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel
from tailrace.offline.text.words import check_texts, words

Passages = list[list[str]]
_PASSAGE = re.compile(r"\S.{0,1500}\S{0,100}", re.DOTALL)
_LINK = re.compile(r"https?://\S+")
_FEWEST_WORDS, _FEWEST_PROBES, _MOST_PROBES = 10_000, 50, 1500
_SET_ASIDE = 0.05
_SHORT_TEXT, _ENOUGH_TO_JUDGE = 300_000, 40_000
_HALF_OF_LIMIT, _LEAST_HALF = 1 / 8, 100_000
"""The size of each of the two samples, if the text has that much."""


class Settings(NamedTuple):
    """gensim's names, and its defaults."""

    sg: int = 0
    vector_size: int = 100
    window: int = 5
    alpha: float = 0.025
    epochs: int = 5


@dataclass(frozen=True)
class Trial:
    settings: Settings
    stability: Floats
    closeness: Floats
    """Of words that share a passage that neither model saw."""

    @property
    def learned(self) -> float:
        """How far closeness is above chance, or 0 if that may be noise."""
        return float(self.closeness.mean() - 0.5) if _above_noise(self.closeness - 0.5, 3) else 0.0


class StableWord2Vec(BaseEstimator):
    """After Dridi et al., "k-NN Embedding Stability for word2vec Hyper-Parametrisation in Scientific Text", 2018.

    `X` is a list of texts. Fitting sets `settings_`, `trials_`, `vectors_` and `default_vectors_` (gensim's
    `KeyedVectors`), the `words_` that they were trained on, the `share_` of the text drawn, and `unseen_` passages.
    """

    def __init__(
        self,
        rates: Sequence[float] = (0.05, 0.1),
        windows: Sequence[int] = (2, 10),
        dimensions: Sequence[int] = (50, 200),
        epochs: Sequence[int] = (),
        skip_gram: bool = True,
        min_count: int = 5,
        max_words: int = 800_000,
        random_state: int = 0,
    ) -> None:
        self.rates = rates
        self.windows = windows
        self.dimensions = dimensions
        self.epochs = epochs
        self.skip_gram = skip_gram
        self.min_count = min_count
        self.max_words = max_words
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: None = None) -> Self:
        passages, self.share_ = _sample(check_texts(X), self.max_words, self.random_state)
        if (total := sum(map(len, passages))) < _FEWEST_WORDS:
            raise Unsuitable(
                f"the texts have {total:,} words, without repeats; word2vec needs at least {_FEWEST_WORDS:,}"
            )
        self.unseen_, passages = _take(passages, total * _SET_ASIDE)
        self.words_ = sum(map(len, passages))
        self.settings_ = self._search(passages, total)
        tasks = [(each, passages, self.random_state) for each in dict.fromkeys([self.settings_, Settings()])]
        trained = list(in_parallel(partial(_train, self.min_count), tasks))
        self.vectors_, self.default_vectors_ = trained[0], trained[-1]
        return self

    def undertrained(self, trial: Trial) -> bool:
        """Such a model can be stable, since it sorts words by their frequency."""
        return not trial.learned or trial.learned < max(each.learned for each in self.trials_) / 2

    def _search(self, passages: Passages, total: int) -> Settings:
        unseen, rest = _take(passages, max(total * _SET_ASIDE, min(total / 4, _ENOUGH_TO_JUDGE)))
        size = min(max(self.max_words * _HALF_OF_LIMIT, _LEAST_HALF), sum(map(len, rest)) / 2)
        first, rest = _take(rest, size)
        halves = first, _take(rest, size)[0]
        counts = Counter(chain.from_iterable(halves[0])) & Counter(chain.from_iterable(halves[1]))
        probes = [word for word, count in counts.most_common(_MOST_PROBES) if count >= self.min_count]
        if len(probes) < _FEWEST_PROBES:
            raise Unsuitable(
                f"only {len(probes)} words occur {self.min_count} times in each of two samples of the text;"
                f" comparing neighbours needs at least {_FEWEST_PROBES}"
            )
        # The commonest words keep every company.
        pairs = company(unseen, set(probes[len(probes) // 15 :]), self.random_state)
        seeds = np.random.default_rng(self.random_state).choice(2**31, 2, replace=False).tolist()
        # A short text leaves time for more passes.
        epochs = self.epochs or [15] * (total < _SHORT_TEXT)
        steps: dict[str, Sequence[Any]] = {"alpha": self.rates, "window": self.windows, "vector_size": self.dimensions}
        self.trials_: list[Trial] = []
        best = Settings()
        for name, values in (steps | {"sg": [1] * self.skip_gram, "epochs": epochs}).items():
            tried = {trial.settings for trial in self.trials_}
            near = dict.fromkeys([best, *(best._replace(**{name: value}) for value in values)])
            new = [settings for settings in near if settings not in tried]
            tasks = [(settings, *half) for settings in new for half in zip(halves, seeds, strict=True)]
            models = list(in_parallel(partial(_train, self.min_count), tasks))
            for settings, one, other in zip(new, models[::2], models[1::2], strict=True):
                close = (closeness(one, pairs) + closeness(other, pairs)) / 2
                self.trials_.append(Trial(settings, stability(one, other, probes), close))
            best = self._choose(best)
        if all(map(self.undertrained, self.trials_)):
            raise Unsuitable(
                "no settings learned which words go together; the text is too short, or its words are in no pattern"
            )
        return best

    def _choose(self, best: Settings) -> Settings:
        """Keep the settings so far, unless they are undertrained or others are clearly more stable."""
        trained = {trial.settings: trial for trial in self.trials_ if not self.undertrained(trial)}
        if not trained:
            return max(self.trials_, key=lambda trial: trial.closeness.sum()).settings
        leader = max(trained.values(), key=lambda trial: trial.stability.mean())
        stays = best in trained and not _above_noise(leader.stability - trained[best].stability, 2)
        return best if stays else leader.settings


def _above_noise(gaps: Floats, errors: float) -> bool:
    return len(gaps) > 1 and bool(gaps.mean() > errors * gaps.std(ddof=1) / np.sqrt(len(gaps)))


def _sample(texts: list[str], most: int, seed: int) -> tuple[Passages, float]:
    """Draw distinct passages at random, up to `most` words. Give their share of the characters too."""
    pieces = list(dict.fromkeys(piece for text in texts for piece in _PASSAGE.findall(text)))
    passages, total, characters = [], 0, 0
    for position in np.random.default_rng(seed).permutation(len(pieces)):
        if total >= most:
            break
        passages.append(list(map(intern, words(_LINK.sub(" ", pieces[position])))))
        total, characters = total + len(passages[-1]), characters + len(pieces[position])
    return passages, characters / max(sum(map(len, pieces)), 1)


def _take(passages: Passages, count: float) -> tuple[Passages, Passages]:
    """Split off the first passages that have `count` words."""
    end = int(np.searchsorted(np.cumsum(list(map(len, passages))), count)) + 1
    return passages[:end], passages[end:]


def _train(min_count: int, task: tuple[Settings, Passages, int]) -> KeyedVectors:
    """With more than one worker, gensim's result would depend on the timing of its threads."""
    settings, passages, seed = task
    return Word2Vec(passages, min_count=min_count, seed=seed, workers=1, **settings._asdict()).wv
