"""Learns a Bayesian network in which no arc goes from a later stage to an earlier one."""

from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from tailrace.offline.causes.columns import Column, Floats
from tailrace.offline.errors import Unsuitable

Arcs = NDArray[np.bool_]
Network = NDArray[np.int8]
Forms = tuple[list[int], ...]
Parents = tuple[tuple[int, int], ...]
_NONE, _STRAIGHT, _BENT = range(3)
_RIDGE = 1e-6
"""Keeps a column that copies another from having an infinite likelihood."""
_LEAST_GAIN = 1e-6


class StagedNetwork(BaseEstimator):
    """Hill climbing on the BIC of regressions, with categories as indicators (Andrews et al., 2019).

    `stages` lists the columns of `X`, a data frame, stage by stage. Without it, any arc is allowed. `penalty`
    multiplies the BIC's. Fitting sets `arcs_`, a frame of booleans by cause and effect.
    """

    def __init__(self, stages: Sequence[Sequence[str]] | None = None, penalty: float = 2.0) -> None:
        self.stages = stages
        self.penalty = penalty

    def fit(self, X: pd.DataFrame, y: None = None) -> Self:
        stages = self.stages or [list(X.columns)]
        stage_of = {name: number for number, stage in enumerate(stages) for name in stage}
        if set(stage_of) != set(X.columns) or len(stage_of) != sum(map(len, stages)):
            raise Unsuitable("each column must be in exactly one stage")
        order = np.array([stage_of[name] for name in X.columns])
        columns = [Column(X[name]) for name in X.columns]
        blocks = [column.terms(X[name]) for column, name in zip(columns, X.columns, strict=True)]
        starts = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
        self._forms: list[Forms] = [
            ([], [*range(start, start + column.straight)], [*range(start, end)])
            for column, start, end in zip(columns, starts, starts[1:], strict=False)
        ]
        varies = np.array([column.straight > 0 for column in columns])
        if not varies.any():
            raise Unsuitable("no column varies")
        self._allowed = (order[:, None] <= order) & ~np.eye(len(order), dtype=bool) & varies[:, None] & varies
        terms = np.hstack(blocks)
        self._terms = (terms - terms.mean(axis=0)) / np.maximum(terms.std(axis=0), 1e-12)
        search = _Search(self._terms, self._forms, self._allowed, self.penalty, 0)
        self.arcs_ = pd.DataFrame(search.shake(search.climb()) > 0, X.columns, X.columns)
        return self

    def resample(self, seed: int) -> Arcs:
        """Learn the arcs again by one climb, from as many of the fitted rows, drawn with replacement."""
        rows = len(self._terms)
        drawn = self._terms[np.random.default_rng(seed).integers(rows, size=rows)]
        return _Search(drawn, self._forms, self._allowed, self.penalty, seed).climb() > 0


class _Search:
    """A network is a matrix of forms, by cause and effect. `forms_of[column][form]` lists the terms that it adds."""

    def __init__(self, terms: Floats, forms_of: Sequence[Forms], allowed: Arcs, penalty: float, seed: int) -> None:
        self._forms_of, self._allowed, self._rows = forms_of, allowed, len(terms)
        self._covariance = np.atleast_2d(np.cov(terms, rowvar=False)) + _RIDGE * np.eye(terms.shape[1])
        self._price = penalty * np.log(len(terms)) / 2
        # Where both directions fit alike, the seed decides, and not rounding or the order of the columns.
        self._jitter = np.random.default_rng(seed).random(allowed.shape) * _LEAST_GAIN / 2
        self._scores: dict[tuple[int, Parents], float] = {}
        self._gains: dict[tuple[int, bytes], Floats] = {}

    def climb(self, start: Network | None = None, barred: Arcs | None = None) -> Network:
        """Add, drop, bend or turn the arc that gains most, until none gains."""
        network = np.zeros(self._allowed.shape, np.int8) if start is None else start.copy()
        while True:
            gains = np.stack([self._weigh(child, forms) for child, forms in enumerate(network.T)], axis=2)
            if barred is not None:
                gains[_STRAIGHT:, barred] = -np.inf
            arcs = network > 0
            reach = ancestry(arcs)
            changes = np.where(reach.T, -np.inf, gains.max(axis=0)) + self._jitter
            only_path = arcs & ~(arcs.astype(float) @ reach > 0)
            turns = np.where(only_path, gains[_NONE] + gains[_STRAIGHT:].max(axis=0).T, -np.inf)
            best = changes if changes.max() >= turns.max() else turns
            if best.max() < _LEAST_GAIN:
                return network
            parent, child = divmod(int(best.argmax()), len(network))
            if best is changes:
                network[parent, child] = gains[:, parent, child].argmax()
            else:
                network[parent, child] = _NONE
                network[child, parent] = _STRAIGHT + gains[_STRAIGHT:, child, parent].argmax()

    def shake(self, network: Network) -> Network:
        """Escape local peaks: make each column the first of its stage, and then the last, and climb from there."""
        same_stage = self._allowed & self._allowed.T
        for column, axis in product(range(len(network)), (0, 1)):
            barred = same_stage & np.expand_dims(np.arange(len(network)) == column, axis)
            if network[barred].any():
                tried = self.climb(self.climb(np.where(barred, _NONE, network), barred))
                if self._total(tried) > self._total(network) + _LEAST_GAIN:
                    network = tried
        return network

    def _total(self, network: Network) -> float:
        return sum(self._score(child, _parents(forms)) for child, forms in enumerate(network.T))

    def _weigh(self, child: int, forms: Network) -> Floats:
        """Find what each form of each arc into `child` would gain over the present `forms`."""
        if (key := (child, forms.tobytes())) not in self._gains:
            gains, now = np.full((3, len(forms)), -np.inf), _parents(forms)
            for parent in np.flatnonzero(self._allowed[:, child]).tolist():
                others = tuple(each for each in now if each[0] != parent)
                bends = self._forms_of[parent][_BENT] != self._forms_of[parent][_STRAIGHT]
                gains[_NONE, parent] = self._score(child, others)
                for form in range(_STRAIGHT, _BENT + bends):
                    gains[form, parent] = self._score(child, tuple(sorted([*others, (parent, form)])))
            self._gains[key] = gains - self._score(child, now)
        return self._gains[key]

    def _score(self, child: int, parents: Parents) -> float:
        if (child, parents) not in self._scores:
            own = self._forms_of[child][_STRAIGHT]
            given = [term for parent, form in parents for term in self._forms_of[parent][form]]
            chosen = np.array(given + own, int)
            # The end of the Cholesky factor's diagonal holds the deviations that the parents leave.
            left = np.linalg.cholesky(self._covariance[chosen[:, None], chosen]).diagonal()[len(given) :]
            self._scores[child, parents] = -self._rows * np.log(left).sum() - self._price * len(given) * len(own)
        return self._scores[child, parents]


def _parents(forms: Network) -> Parents:
    return tuple((parent, form) for parent, form in enumerate(forms.tolist()) if form)


def ancestry(arcs: Arcs) -> Arcs:
    """Say whether a path of arcs leads from each column to each other.

    >>> ancestry(np.eye(3, k=1, dtype=bool))[0].tolist()
    [False, True, True]
    """
    while True:
        longer: Arcs = arcs | (arcs.astype(float) @ arcs > 0)
        if (longer == arcs).all():
            return arcs
        arcs = longer


def distance(first: Arcs, second: Arcs) -> int:
    """The structural Hamming distance: the arcs to add, remove or turn so as to make one network the other."""
    differs = first != second
    return int(np.triu(differs | differs.T).sum())
