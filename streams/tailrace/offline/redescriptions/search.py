"""Proposes sets of rows from trees, and then fits a rule in each view to each set."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import gen_batches

from tailrace.offline.redescriptions.conditions import Catalogue, Condition, Floats, Mask

Rules = tuple[tuple[Condition, ...], ...]
"""A rule for each view."""

CONDITION_COST = 0.02
"""What a condition must add to the Jaccard index. It must also be worth more than one row."""

_TARGETS = 3
_MOST_TREE_ROWS = 5000
_MOST_ROUNDS = 6
_BLOCK = 2_000_000


def search(
    X: Floats,
    views: Sequence[Sequence[int]],
    conditions: int,
    support: tuple[float, float],
    starts: int,
    random: np.random.RandomState,
) -> list[Rules]:
    """Give distinct redescriptions, aiming at `support`: the least rows that meet all rules, and the most any."""
    catalogues = [Catalogue(X, view) for view in views]
    seeds = _seeds(X, views, support, starts, random)
    found: dict[Rules, None] = {}
    size = max(len(X), *(len(each.conditions) for each in catalogues))
    for block in gen_batches(len(seeds), max(1, _BLOCK // size)) if len(seeds) else ():
        for numbers in _climb(catalogues, seeds[block], conditions, support):
            rules = tuple(
                tuple(sorted(filter(None, (catalogue.conditions[number] for number in rule))))
                for catalogue, rule in zip(catalogues, numbers, strict=True)
            )
            if all(rules):
                found[rules] = None
    return list(found)


def _seeds(
    X: Floats, views: Sequence[Sequence[int]], support: tuple[float, float], starts: int, random: np.random.RandomState
) -> Mask:
    """Grow trees on one view that predict a few columns of the others, and give the rows of their best nodes."""
    # Ranks keep outliers from drawing the splits. Gaps go below all values.
    ranks = stats.rankdata(np.where(np.isnan(X), -np.inf, X), axis=0)
    ranks = ((ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)).astype(np.float32)
    sample = ranks[:_MOST_TREE_ROWS]
    related = np.abs(sample.T @ sample)
    least = max(2, int(support[0] * len(sample) / len(X)))
    seeds: dict[bytes, tuple[float, Mask]] = {}
    for view in views:
        others = np.array([column for other in views if other is not view for column in other])
        own = ranks[:, view]
        leads = others[np.argsort(-related[np.ix_(others, np.array(view))].max(axis=1), kind="stable")]
        for lead in leads[: max(1, starts // (4 * len(views)))]:
            targets = others[np.argsort(-related[lead, others], kind="stable")[:_TARGETS]]
            tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=least, random_state=random)
            tree.fit(own[: len(sample)], sample[:, targets])
            nodes = tree.decision_path(own).T.toarray().astype(bool)
            sizes = nodes.sum(axis=1)
            unusual = sizes * (tree.tree_.value**2).sum(axis=(1, 2))
            for node in np.flatnonzero((support[0] <= sizes) & (sizes <= support[1])):
                seeds[nodes[node].tobytes()] = unusual[node], nodes[node]
    best = sorted(seeds.values(), key=lambda each: -each[0])[:starts]
    return np.array([rows for _, rows in best], bool)


def _climb(
    catalogues: Sequence[Catalogue], seeds: Mask, conditions: int, support: tuple[float, float]
) -> NDArray[np.intp]:
    """Give the numbers of the conditions for each seed and view, once no change of one condition helps."""
    numbers = np.zeros((len(seeds), len(catalogues), conditions), np.intp)
    covers = np.array([seeds] * len(catalogues))
    moving = np.arange(len(seeds))
    for turn in range(_MOST_ROUNDS):
        before = numbers[moving]
        for view, catalogue in enumerate(catalogues):
            # In the first round each view describes the seed, so that a poor first rule misleads no other.
            others = np.delete(covers[:, moving], view, axis=0) if turn else seeds[None]
            numbers[moving, view], covers[view, moving] = _refit(catalogue, numbers[moving, view], others, support)
        if turn:
            moving = moving[(numbers[moving] != before).any(axis=(1, 2))]
        if not moving.size:
            break
    return numbers


def _refit(
    catalogue: Catalogue, rules: NDArray[np.intp], others: Mask, support: tuple[float, float]
) -> tuple[NDArray[np.intp], Mask]:
    """Replace each condition of these rules in turn by what agrees best with the `others`, which may be none."""
    held = np.array([catalogue.holds(numbers) for numbers in rules.T])
    in_all, in_any = np.asarray(others.all(axis=0)), np.asarray(others.any(axis=0))
    union = in_any.sum(axis=1, keepdims=True)
    cost = np.maximum(CONDITION_COST, 1.5 / np.maximum(union, 1))
    for place in range(len(held)):
        rest = np.delete(held, place, axis=0).all(axis=0)
        shared = catalogue.count(rest & in_all)
        either = union + catalogue.count(rest & ~in_any)
        scores = shared / np.maximum(either, 1)
        scores[:, 1:] -= cost
        scores -= 1e-9 * catalogue.is_below  # So a tie gives "smoker = yes", and not "smoker != no".
        scores[(shared < support[0]) | (either > support[1])] -= 1
        rules[:, place] = scores.argmax(axis=1)
        held[place] = catalogue.holds(rules[:, place])
    return rules, np.asarray(held.all(axis=0))
