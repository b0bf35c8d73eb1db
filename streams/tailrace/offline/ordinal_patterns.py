"""ordex: features of multichannel series that count co-occurring orderings of consecutive values."""

from itertools import permutations
from math import factorial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import TransformerMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tailrace.offline.choices import MOST_DEGREE, Relevance
from tailrace.offline.errors import Unsuitable
from tailrace.offline.saved.samples import Orders, symbols_of
from tailrace.offline.sequences import Floats, SequenceEstimator

__all__ = ["OrdinalPatterns"]

Pattern = dict[int, NDArray[np.intp]]
"""For each of a few channels, the numbers of the symbols that it may show, commonest first."""

_LARGEST_ERROR = 1e12


class OrdinalPatterns(TransformerMixin, SequenceEstimator):
    """Selects `n_patterns` of `n_draws` random patterns, and gives the share of each sample's steps that show them.

    `X` has the shape (samples, channels, length) or (samples, length), or is a list of (channels, length) arrays. A
    symbol is the order of `degree` consecutive values, with ties in order of time. A pattern allows some symbols in
    each of up to `max_channels` channels, and is drawn to cover about `mass` of all steps.

    Patterns are kept for relevance less redundancy. With error = (Var a + Var b) / (2 (E a - E b)²) for two classes,
    relevance is the paper's `worst` of 1 - error over pairs of classes, or the `mean` of 1 / (1 + error).

    After `fit`, `patterns_` maps channels to symbols such as "012" (a rise), most relevant pattern first, with
    `relevance_` and `redundancy_`. The method is that of Shekar and others, "Selection of Relevant and Non-Redundant
    Multivariate Ordinal Patterns for Time Series Classification", 2018.

    >>> X = [[1, 2, 3, 4, 5], [0, 5, 6, 9, 20], [5, 4, 3, 2, 1], [90, 50, 40, 30, 0]]
    >>> model = OrdinalPatterns(n_patterns=1, degree=3, random_state=0).fit(X, ["up", "up", "down", "down"])
    >>> model.patterns_, model.transform([[7, 8, 9, 3, 2, 1]]).tolist()
    ([{0: ['210']}], [[0.5]])
    """

    def __init__(
        self,
        n_patterns: int = 10,
        n_draws: int = 300,
        degree: int = 5,
        max_channels: int = 3,
        mass: float = 0.5,
        relevance: Relevance = "worst",
        random_state: Any = None,
    ) -> None:
        self.n_patterns = n_patterns
        self.n_draws = n_draws
        self.degree = degree
        self.max_channels = max_channels
        self.mass = mass
        self.relevance = relevance
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if not 2 <= self.degree <= MOST_DEGREE or self.relevance not in ("mean", "worst"):
            raise Unsuitable(f"the degree is from 2 to {MOST_DEGREE}, and the relevance 'mean' or 'worst'")
        samples = self._sequences(X, fitting=True)
        classes, codes = np.unique(column_or_1d(y), return_inverse=True)
        check_consistent_length(samples, codes)
        if len(classes) < 2:
            raise Unsuitable("patterns are chosen to tell classes apart, and there is only one class")
        symbols = _Symbols(samples, self.degree)
        self.n_channels_ = len(symbols.codes)
        kept = self._select(symbols, codes)
        order = np.argsort(-kept.relevance, kind="stable")
        self.relevance_, self.redundancy_ = kept.relevance[order], kept.correlations.max(axis=1)[order]
        self._patterns = [kept.patterns[each] for each in order]
        names = ["".join(map(str, ranks)) for ranks in permutations(range(self.degree))]
        self.patterns_ = [
            {channel: [names[code] for code in allowed] for channel, allowed in pattern.items()}
            for pattern in self._patterns
        ]
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        symbols = _Symbols(self._sequences(X, fitting=False), self.degree)
        if len(symbols.codes) != self.n_channels_:
            raise Unsuitable(f"expected {self.n_channels_} channels, got {len(symbols.codes)}")
        return np.column_stack([symbols.share(pattern) for pattern in self._patterns])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([f"pattern_{number + 1}" for number in range(len(self.patterns_))], dtype=object)

    def as_part(self) -> Orders:
        """Give `transform` in the form that can be saved, which takes a row for each reading of one sample."""
        allowed = np.ones((len(self._patterns), self.n_channels_, factorial(self.degree)), bool)
        for number, pattern in enumerate(self._patterns):
            for channel, symbols in pattern.items():
                allowed[number, channel] = np.isin(np.arange(allowed.shape[2]), symbols)
        return Orders(self.degree, allowed)

    def _select(self, symbols: "_Symbols", classes: NDArray[np.intp]) -> "_Selection":
        random = check_random_state(self.random_state)
        frequencies = [np.bincount(channel) / len(channel) for channel in symbols.codes]
        kept = _Selection(self.n_patterns, len(classes))
        for _ in range(max(self.n_draws, self.n_patterns)):
            pattern = self._draw(frequencies, random)
            feature = symbols.share(pattern)
            if np.ptp(feature) > 0:
                kept.offer(pattern, feature, relevance(feature, classes, self.relevance))
        if not kept.patterns:
            raise Unsuitable("every pattern drawn is equally common in all samples, so none tells them apart")
        return kept

    def _draw(self, frequencies: list[Floats], random: np.random.RandomState) -> Pattern:
        count = random.randint(min(self.max_channels, len(frequencies))) + 1
        pattern = {}
        for channel in sorted(random.permutation(len(frequencies))[:count].tolist()):
            shares = frequencies[channel]
            seen = random.permutation(np.flatnonzero(shares))
            enough = int(np.searchsorted(np.cumsum(shares[seen]), self.mass ** (1 / count))) + 1
            # A set of all the symbols would say nothing.
            allowed = seen[: max(1, min(enough, len(seen) - 1))]
            pattern[channel] = allowed[np.argsort(-shares[allowed], kind="stable")]
        return pattern

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.three_d_array = True
        return tags


def relevance(feature: Floats, classes: NDArray[np.intp], form: Relevance) -> float:
    sizes = np.bincount(classes)
    means = np.bincount(classes, feature) / sizes
    variances = np.bincount(classes, (feature - means[classes]) ** 2) / sizes
    a, b = np.triu_indices(len(sizes), 1)
    gaps = 2 * (means[a] - means[b]) ** 2
    errors = np.divide(variances[a] + variances[b], gaps, out=np.full(len(a), _LARGEST_ERROR), where=gaps > 1e-24)
    return float(np.mean(1 / (1 + errors)) if form == "mean" else 1 - errors.max())


class _Symbols:
    """The symbols of all samples end to end, a row for each channel."""

    def __init__(self, samples: list[Floats], degree: int) -> None:
        samples = [np.atleast_2d(each) for each in samples]
        if len({each.shape[:-1] for each in samples}) > 1 or samples[0].ndim != 2:
            raise Unsuitable("each sample must have the shape (channels, length), with the same channels")
        self._steps = np.array([each.shape[1] - degree + 1 for each in samples])
        if self._steps.min() < 1:
            shortest = self._steps.min() + degree - 1
            raise Unsuitable(f"a sample has {shortest} feature(s) per channel, fewer than the degree, {degree}")
        self._starts = np.cumsum(self._steps) - self._steps
        self._kinds = factorial(degree)
        self.codes = np.hstack([symbols_of(each, degree) for each in samples])

    def share(self, pattern: Pattern) -> Floats:
        shown = np.ones(self.codes.shape[1], bool)
        for channel, allowed in pattern.items():
            table = np.zeros(self._kinds, bool)
            table[allowed] = True
            shown &= table.take(self.codes[channel])
        return np.asarray(np.add.reduceat(shown, self._starts, dtype=np.intp) / self._steps)


class _Selection:
    """The patterns kept so far, with the absolute Spearman correlations between their features."""

    def __init__(self, size: int, samples: int) -> None:
        self.patterns: list[Pattern] = []
        self.relevance: Floats = np.zeros(0)
        self.correlations: Floats = np.zeros((0, 0))
        self._ranks: Floats = np.zeros((0, samples))
        self._size = size

    def offer(self, pattern: Pattern, feature: Floats, worth: float) -> None:
        """Add a pattern and, once there is one too many, drop that without which the rest score best."""
        centred = rankdata(feature) - (len(feature) + 1) / 2
        ranks = np.vstack([self._ranks, centred / np.linalg.norm(centred)])
        relevance, patterns = np.append(self.relevance, worth), [*self.patterns, pattern]
        correlations = np.zeros((len(ranks), len(ranks)))
        correlations[:-1, :-1] = self.correlations
        correlations[-1, :-1] = correlations[:-1, -1] = np.abs(self._ranks @ ranks[-1])
        keep = np.arange(len(ranks))
        if len(keep) > self._size:
            others = ~np.eye(len(keep), dtype=bool)
            redundancy = (correlations[None] * others[:, None, :]).max(axis=2)
            scores = np.where(others, relevance - redundancy, 0).sum(axis=1)
            if scores.max() <= scores[-1] + 1e-12:
                return
            keep = np.delete(keep, scores.argmax())
        self.patterns, self.relevance = [patterns[each] for each in keep], relevance[keep]
        self._ranks, self.correlations = ranks[keep], correlations[np.ix_(keep, keep)]
