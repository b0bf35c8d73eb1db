"""The effect of one column on the outcome, by double machine learning (Chernozhukov et al., 2018)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from tailrace.offline.causes.columns import Column, Floats, tamed

_FOLDS = 4
_FEWEST_ROWS = 30
_LEAST_OWN_VARIANCE = 0.01
_BEND_LEVEL = 0.01
_ENOUGH_ROWS = 100
"""For close curves and for trees."""
_MOST_PRODUCTS, _CLEAR_PRODUCT = 30, 3.5


@dataclass(frozen=True)
class Effect:
    """What changing a column does to the outcome's mean."""

    p_value: float
    """Of no effect. It is NaN where the column hardly varies once the others are held fixed."""
    changes: pd.DataFrame
    """A row for each setting `to`: the `effect` of going there `from` a base, and its 95% interval, `low` to `high`."""
    bends: bool = False


def estimate_effect(
    table: pd.DataFrame, cause: str, outcome: str, held: Sequence[str], suspects: Collection[str] = (), seed: int = 0
) -> Effect:
    """Regress what the `held` columns leave unexplained of a numeric outcome on what they leave of the cause.

    `suspects` are the held columns that may drive the cause. Whatever is left of them passes for an effect, so they
    get closer curves, and their gaps are not filled in.
    """
    table = table.dropna(subset=[cause, outcome, *suspects])
    column = Column(table[cause])
    unknown = Effect(np.nan, pd.DataFrame(columns=["from", "to", "effect", "low", "high"]))
    if len(table) < _FEWEST_ROWS or not column.straight:
        return unknown
    terms = column.terms(table[cause])
    left = _unexplained(
        np.column_stack([tamed(table[outcome].to_numpy(float)), terms]), table[list(held)], suspects, seed
    )
    y, x = left[:, 0], left[:, 1:]
    if (x.var(axis=0) < _LEAST_OWN_VARIANCE * terms.var(axis=0))[: column.straight].all():
        return unknown
    slopes, covariance = _regress(x, y)
    p_value, extra = _wald(slopes, covariance, len(y)), slice(column.straight, None)
    bends = len(slopes) > column.straight and _wald(slopes[extra], covariance[extra, extra], len(y)) < _BEND_LEVEL
    if len(slopes) > column.straight:
        straight = _regress(x[:, : column.straight], y)
        # Two tests were open to us, so the better one counts double.
        p_value = min(1.0, 2 * p_value, 2 * _wald(*straight, len(y)))
        slopes, covariance = (slopes, covariance) if bends else straight
    settings = _settings(table[cause], bends) if column.numeric else column.levels
    at = column.terms(pd.Series(settings))[:, : len(slopes)]
    steps = at[1:] - at[0]
    effects, margins = steps @ slopes, 1.96 * np.sqrt(np.einsum("ij,jk,ik->i", steps, covariance, steps))
    changes = {"from": settings[0], "to": settings[1:], "effect": effects}
    return Effect(p_value, pd.DataFrame(changes | {"low": effects - margins, "high": effects + margins}), bends)


def _settings(values: "pd.Series[Any]", bends: bool) -> list[float]:
    """Choose values that were really used, the base first: the quartiles, or if the effect bends, five of them."""
    for shares in [0.5, 0.05, 0.25, 0.75, 0.95] if bends else [0.25, 0.75], [0.01, 0.99], [0, 1]:
        if len(settings := dict.fromkeys(np.quantile(values, shares, method="nearest").tolist())) > 1:
            break
    return list(settings)


def _unexplained(targets: Floats, held: pd.DataFrame, suspects: Collection[str], seed: int) -> Floats:
    """Predict each row from other rows: by splines and products, and then by boosted trees where they add to that."""
    enough = len(targets) >= _ENOUGH_ROWS
    columns = [Column(held[name], enough and name in suspects) for name in held.columns]
    blocks = [column.terms(held[name]) for column, name in zip(columns, held.columns, strict=True)]
    targets = np.array(targets - targets.mean(axis=0), float)
    if not any(column.straight for column in columns):
        return targets
    plain = np.hstack([block[:, : column.straight] for column, block in zip(columns, blocks, strict=True)])
    curved = np.hstack(list(map(_whitened, blocks)))
    left: Floats = np.empty(targets.shape)
    curved = np.hstack([curved, _products(plain, targets - _ridge().fit(curved, targets).predict(curved))])
    folds = list(KFold(_FOLDS, shuffle=True, random_state=seed).split(targets))
    within = []
    for train, test in folds:
        rest = targets - _ridge().fit(curved[train], targets[train]).predict(curved)
        left[test] = rest[test]
        within.append(rest[train])
    for target in range(targets.shape[1] if enough else 0):
        boosted = left[:, target].copy()
        for (train, test), rest in zip(folds, within, strict=True):
            boosted[test] -= _trees(seed).fit(plain[train], rest[:, target]).predict(plain[test])
            if boosted @ boosted >= left[:, target] @ left[:, target]:
                break
        else:
            left[:, target] = boosted
    return left


def _ridge() -> RidgeCV:
    return RidgeCV(np.logspace(-2, 3, 6), alpha_per_target=True)


def _trees(seed: int) -> HistGradientBoostingRegressor:
    stopping = {"early_stopping": True, "validation_fraction": 0.2, "n_iter_no_change": 5}
    return HistGradientBoostingRegressor(
        learning_rate=0.2, max_leaf_nodes=12, min_samples_leaf=10, random_state=seed, **stopping
    )


def _products(terms: Floats, errors: Floats) -> Floats:
    """Give the products of two terms that clearly go with some target's errors."""
    terms = (terms - terms.mean(axis=0)) / np.maximum(terms.std(axis=0), 1e-12)
    spread = np.sqrt(np.maximum((terms**2).T @ terms**2, 1e-12))
    errors = errors / np.maximum(errors.std(axis=0), 1e-12)
    scores = np.triu(np.max([np.abs((terms.T * error) @ terms) for error in errors.T], axis=0) / spread, 1)
    best = np.argsort(-scores, axis=None, kind="stable")[: min(_MOST_PRODUCTS, len(terms) // 30)]
    first, second = np.unravel_index(best[scores.flat[best] > _CLEAR_PRODUCT], scores.shape)
    products: Floats = terms[:, first] * terms[:, second]
    return products


def _whitened(block: Floats) -> Floats:
    """Make a column's terms uncorrelated, or a ridge would flatten its curve."""
    basis, triangle = np.linalg.qr(block - block.mean(axis=0))
    scales = np.sqrt(len(block)) * (np.abs(triangle.diagonal()) > 1e-8)
    whitened: Floats = basis * scales
    return whitened


def _regress(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Give least-squares slopes, and a covariance (HC3) that holds for unequal variances."""
    solver = np.linalg.pinv(x, rcond=1e-8)
    slopes = solver @ y
    leverage = np.einsum("ij,ji->i", x, solver)
    errors = (y - x @ slopes) / np.maximum(1 - leverage, 0.01)
    weighted = solver * errors
    robust, pooled = weighted @ weighted.T, solver @ solver.T * np.mean(errors**2)
    # Where a rare category has one outcome only, its own errors are all near 0, and would claim certainty.
    scale = np.sqrt(np.maximum(1, pooled.diagonal() / np.maximum(robust.diagonal(), 1e-300)))
    return slopes, robust * np.outer(scale, scale)


def _wald(slopes: Floats, covariance: Floats, rows: int) -> float:
    statistic = slopes @ np.linalg.pinv(covariance, hermitian=True) @ slopes
    return float(stats.f.sf(statistic / len(slopes), len(slopes), max(rows - len(slopes), 1)))
