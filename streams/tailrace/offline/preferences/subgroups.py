"""Exceptional preferences mining."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from tailrace.offline.choices import Measure
from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel
from tailrace.offline.preferences.evidence import LEVEL, Evidence, Strata, mean_signs
from tailrace.offline.preferences.ranks import (
    Floats,
    Progress,
    RankingEstimator,
    p_value,
    pair_signs,
    positions,
    preference_matrix,
)

Mask = NDArray[np.bool_]
MOST_CELLS = 200_000_000
MOST_WORK = 20_000_000_000_000


class Condition(NamedTuple):
    column: int
    test: Literal["<=", ">=", "missing"]
    value: float = 0.0

    def holds(self, X: Floats) -> Mask:
        values = X[:, self.column]
        if self.test == "missing":
            return np.isnan(values)
        return values <= self.value if self.test == "<=" else values >= self.value


@dataclass(frozen=True)
class Subgroup:
    conditions: tuple[Condition, ...]
    size: int
    quality: float
    p_value: float
    """How often the best subgroup of shuffled rankings is as good, which allows for all that the search tried."""
    matrix: Floats
    """The preference matrix of its rows."""

    def covers(self, X: Floats) -> Mask:
        return np.asarray(np.all([condition.holds(X) for condition in self.conditions], axis=0))


class _Found(NamedTuple):
    quality: float
    conditions: tuple[int, ...]
    cover: Mask


class ExceptionalPreferences(RankingEstimator):
    """Finds subgroups whose preference matrix is far from that of all rows, by beam search over conjunctions.

    `norm` looks at the whole matrix, `labelwise` at its most changed row, and `pairwise` at its most changed cell.
    `subgroups_` holds the `top` best, without any whose Jaccard overlap with a better one is above `max_overlap`.
    Unless `paper` is set, each of a subgroup's conditions must add more than chance would, so there may be none,
    and a subgroup that differs only by holding or leaving out the others is not listed.
    `matrix_` is that of all rows, `best_quality_` the highest that the search met, and `null_` the highest after each
    of the `shuffles`.

    >>> X = np.arange(80.0)[:, None]
    >>> miner = ExceptionalPreferences(shuffles=19, random_state=0).fit(X, np.where(X < 60, [1, 2, 3], [3, 2, 1]))
    >>> best = miner.subgroups_[0]
    >>> best.conditions, best.size, best.p_value
    ((Condition(column=0, test='>=', value=60.0),), 20, 0.05)

    de Sá, Duivesteijn, Soares and Knobbe, "Exceptional Preferences Mining", 2016.
    """

    def __init__(
        self,
        measure: Measure = "norm",
        depth: int = 2,
        width: int = 100,
        min_support: float = 0.05,
        bins: int = 8,
        top: int = 10,
        max_overlap: float = 0.7,
        shuffles: int = 99,
        random_state: int | None = None,
        paper: bool = False,
    ) -> None:
        self.measure = measure
        self.depth = depth
        self.width = width
        self.min_support = min_support
        self.bins = bins
        self.top = top
        self.max_overlap = max_overlap
        self.shuffles = shuffles
        self.random_state = random_state
        self.paper = paper

    def fit(self, X: Any, y: Any, progress: Progress = iter) -> Self:
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_all_finite="allow-nan")
        ranks = positions(y)
        conditions = [each for column in range(X.shape[1]) for each in _conditions(X, column, self.bins)]
        self._check_size(len(ranks), ranks.shape[1], len(conditions))
        holds = np.array([each.holds(X) for each in conditions], bool).reshape(len(conditions), len(X))
        search, signs = _Search(self, holds, ranks.shape[1]), pair_signs(ranks)
        seeds = check_random_state(self.random_state).randint(2**31, size=self.shuffles).tolist()
        shuffled = in_parallel(partial(search.best_when_shuffled, signs), seeds)
        self.null_ = np.array([best for _, best in zip(progress(range(self.shuffles)), shuffled, strict=True)])
        ranked = search.run(signs)
        self.best_quality_ = ranked[0].quality if ranked else 0.0
        if not self.paper:
            ranked = search.supported(signs, self.null_)
        self.matrix_ = preference_matrix(ranks)
        self.subgroups_ = [
            Subgroup(
                tuple(conditions[index] for index in sorted(found.conditions)),
                int(found.cover.sum()),
                found.quality,
                p_value(found.quality, self.null_),
                preference_matrix(ranks[found.cover]),
            )
            for found in islice(_diverse(ranked, self.max_overlap), self.top)
        ]
        return self

    def _check_size(self, rows: int, labels: int, conditions: int) -> None:
        pairs = labels * (labels - 1) // 2
        parents = 1 + min(self.width, conditions ** (self.depth - 1)) * (self.depth - 1)
        size = f"{rows:,} rows, {conditions:,} conditions and {pairs:,} pairs of labels"
        if max(rows * (conditions + pairs), conditions * pairs) > MOST_CELLS:
            raise Unsuitable(f"{size} are past the limit of {MOST_CELLS:,} cells; use fewer rows, features or labels")
        if (work := rows * conditions * (pairs + 20) * parents * (self.shuffles + 1)) > MOST_WORK:
            raise Unsuitable(
                f"{size} take {work:.1e} steps, and the limit is {MOST_WORK:.0e}; lower the depth, width or shuffles"
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _conditions(X: Floats, column: int, bins: int) -> list[Condition]:
    known = np.sort(X[~np.isnan(X[:, column]), column])
    cuts = np.unique(known)
    if len(cuts) > bins:
        cuts = np.unique(known[len(known) * np.arange(1, bins) // bins])
    gaps = [Condition(column, "missing")] if len(known) < len(X) else []
    above = [Condition(column, ">=", cut) for cut in cuts.tolist() if cut > known[0]]
    return [*above, *(Condition(column, "<=", cut) for cut in cuts.tolist() if cut < known[-1]), *gaps]


def _diverse(ranked: list[_Found], max_overlap: float) -> Iterator[_Found]:
    covers: list[Mask] = []
    for found in ranked:
        if all(_apart(found.cover, cover, max_overlap) for cover in covers):
            covers.append(found.cover)
            yield found


def _apart(one: Mask, other: Mask, max_overlap: float) -> bool:
    return bool(np.sum(one & other) <= max_overlap * np.sum(one | other))


class _Search:
    """One matrix product scores every refinement of a subgroup. Sums of signs are exact in 32 bits."""

    def __init__(self, settings: ExceptionalPreferences, holds: Mask, labels: int) -> None:
        self._settings = settings
        self._holds = holds
        self._by_row = np.ascontiguousarray(holds.T, np.float32)
        self._rows = holds.shape[1]
        self._labels = labels
        first, second = np.triu_indices(labels, 1)
        self._labels_of_pair = np.eye(labels)[first] + np.eye(labels)[second]

    def run(self, signs: NDArray[np.float32]) -> list[_Found]:
        """Return the beams of all depths, best first."""
        return _best_first(each for _, _, beam in self._levels(signs) for each in beam)

    def best_when_shuffled(self, signs: NDArray[np.float32], seed: int) -> float:
        found = self.run(np.random.default_rng(seed).permutation(signs))
        return found[0].quality if found else 0.0

    def supported(self, signs: NDArray[np.float32], null: Floats) -> list[_Found]:
        """Return the subgroups whose every condition adds something, that beat most shuffles and are no echoes."""
        levels = list(self._levels(signs))
        floor, seen = np.median(null) if len(null) else 0, set[bytes]()
        tried = [max(len(self._holds), int(np.count_nonzero(qualities > floor))) for _, qualities, _ in levels]
        evidence = Evidence(self._holds, signs, tried)
        overall = signs.mean(axis=0, dtype=float)

        def distance(counts: Floats) -> float:
            return float(self._distance((overall - mean_signs(counts))[None])[0])

        def all_add(conditions: tuple[int, ...], quality: float) -> bool:
            # Shuffles test a lone condition too, and better if it moves many pairs a little.
            if len(conditions) == 1 and p_value(quality, null) <= LEVEL:
                return True
            part = evidence.counts(conditions)
            wholes = (evidence.without(conditions, place) for place in reversed(range(len(conditions))))
            return all(
                evidence.differs(part, each, len(conditions)) and distance(part) > distance(each) for each in wholes
            )

        found: list[_Found] = []
        for parents, qualities, _ in levels:
            passing = self._best_unseen(parents, np.where(qualities > floor, qualities, 0), seen, all_add)
            found += islice(passing, self._settings.width)
        return _best_first(self._without_echoes(_best_first(found), signs, evidence))

    def _without_echoes(self, left: list[_Found], signs: NDArray[np.float32], evidence: Evidence) -> list[_Found]:
        """Take the best, and then each time the one that differs most in a way that those taken do not explain."""
        taken: list[_Found] = []
        while len(taken) < self._settings.top:
            scored = [(each.quality, each) for each in left]
            if taken:
                strata = Strata(signs, [each.cover for each in taken])
                scored = [(strata.statistic(each.cover), each) for each in left]
                scored = [(score, each) for score, each in scored if evidence.suffices(score, len(each.conditions))]
            if not scored:
                break
            # Minorities go first, or "neither of two towns" would stand for both towns.
            _, best = max(scored, key=lambda pair: (2 * pair[1].cover.sum() <= self._rows, round(pair[0], 9)))
            taken.append(best)
            left = [each for each in left if _apart(each.cover, best.cover, self._settings.max_overlap)]
        # One that was taken early may prove to be a mere combination of later ones.
        for each in sorted(taken, key=lambda each: -len(each.conditions)):
            others = [other for other in taken if other is not each]
            if others and not Strata(signs, [other.cover for other in others]).statistic(each.cover):
                taken = others
        return taken

    def _levels(self, signs: NDArray[np.float32]) -> Iterator[tuple[list[_Found], Floats, list[_Found]]]:
        """For each depth, yield the parents, the quality of each of their refinements, and the best of those."""
        overall = signs.mean(axis=0, dtype=float)
        counted = np.hstack([signs, np.ones((self._rows, 1), np.float32)])
        beam = [_Found(0.0, (), np.ones(self._rows, bool))]
        seen: set[bytes] = set()
        for _ in range(self._settings.depth if signs.size else 0):
            parents, qualities = beam, np.array([self._refine(parent, counted, overall) for parent in beam])
            beam = list(islice(self._best_unseen(parents, qualities, seen), self._settings.width))
            yield parents, qualities, beam

    def _refine(self, parent: _Found, counted: NDArray[np.float32], overall: Floats) -> Floats:
        rows = np.flatnonzero(parent.cover)
        sums = (self._by_row[rows].T @ counted[rows]).astype(float)
        sizes = sums[:, -1]
        shifts = (overall - sums[:, :-1] / np.maximum(sizes, 1)[:, None]) / 2
        allowed = sizes >= max(1, self._settings.min_support * self._rows)
        return np.where(allowed, np.sqrt(sizes / self._rows) * self._distance(shifts), 0)

    def _distance(self, shifts: Floats) -> Any:
        match self._settings.measure:
            case "norm":
                return np.linalg.norm(shifts, axis=1) / shifts.shape[1]
            case "labelwise":
                return np.sqrt((shifts**2 @ self._labels_of_pair).max(axis=1)) / (self._labels - 1)
            case "pairwise":
                return np.abs(shifts).max(axis=1)
        raise ValueError(f"measure must be 'norm', 'labelwise' or 'pairwise', not {self._settings.measure!r}")

    def _best_unseen(
        self,
        parents: list[_Found],
        qualities: Floats,
        seen: set[bytes],
        accept: Callable[[tuple[int, ...], float], bool] | None = None,
    ) -> Iterator[_Found]:
        for index in np.argsort(-qualities, axis=None, kind="stable")[: np.count_nonzero(qualities > 1e-12)]:
            row, condition = divmod(int(index), len(self._holds))
            cover, quality = parents[row].cover & self._holds[condition], float(qualities[row, condition])
            conditions, key = (*parents[row].conditions, condition), np.packbits(cover).tobytes()
            if key not in seen and (accept is None or accept(conditions, quality)):
                seen.add(key)
                yield _Found(quality, conditions, cover)


def _best_first(found: Iterable[_Found]) -> list[_Found]:
    return sorted(found, key=lambda each: -each.quality)
