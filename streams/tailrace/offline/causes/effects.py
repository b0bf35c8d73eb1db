"""The effect of one column on the outcome, by double machine learning (Chernozhukov et al., 2018)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from tailrace.offline.causes.columns import Column, Floats, tamed
from tailrace.offline.causes.shapes import Shape, choose_shape, neighbourhoods

_FOLDS = 4
_FEWEST_ROWS = 30
_LEAST_OWN_VARIANCE = 0.01
_BEND_LEVEL, _ROUGH_LEVEL = 0.01, 0.05
_LEAST_NOVELTY = 0.01
_SHAPE_PRICE = 50
"""Leaves nearly all of the chance of a false alarm to the line and the gentle curve."""
_MOST_TWINS, _TWINS_LEAVE = 3, 0.05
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
    twins: tuple[str, ...] = ()
    """The held columns apart from which the column hardly varies."""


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
    terms, outcomes = column.terms(table[cause]), tamed(table[outcome].to_numpy(float))
    unexplained = partial(_unexplained, held=table[list(held)], suspects=suspects, seed=seed)
    left = unexplained(np.column_stack([outcomes, terms]))
    y, x = left[:, 0], left[:, 1:]
    if (x.var(axis=0) < _LEAST_OWN_VARIANCE * terms.var(axis=0))[: column.straight].all():
        return replace(unknown, twins=_twins(terms[:, : column.straight], table[list(held)]))
    slopes, covariance = _regress(x, y)
    p_value, extra = _wald(slopes, covariance, len(y)), slice(column.straight, None)
    bends = len(slopes) > column.straight and _wald(slopes[extra], covariance[extra, extra], len(y)) < _BEND_LEVEL
    largest = np.ptp(outcomes) if len(np.unique(outcomes)) == 2 else np.inf
    if column.numeric and table[cause].nunique() > 2:
        response = y + (terms - x) @ slopes
        slopes, covariance = _regress(x[:, :1], y)
        # Two tests were open to us, so the better one counts double.
        p_value = min(1.0, 2 * p_value, 2 * _wald(slopes, covariance, len(y)))
        values = tamed(table[cause].to_numpy(float))
        shape = choose_shape(values, response)
        # Each jump was picked from a place at every row, so the shape's p-values count that many times.
        places = float(len(y)) ** len(shape.jumps)
        rough = not shape.gentle and places * _beyond_line(shape, values, response) < _ROUGH_LEVEL
        if bends or rough:
            settings = _settings(table[cause], bends=True)
            design, at = _close_terms(shape, values, np.clip(settings, values.min(), values.max()))
            # With a first guess at the effect taken out, the held columns have less to explain.
            guess = np.linalg.lstsq(design - design.mean(axis=0), response)[0]
            left = unexplained(np.column_stack([outcomes - design @ guess, design]))
            correction, covariance = _regress(left[:, 1:], left[:, 0])
            slopes = guess + correction
            if rough:
                p_value = min(p_value, _SHAPE_PRICE * places * _wald(slopes, covariance, len(y)))
            return Effect(p_value, _changes(settings, at, slopes, covariance, largest), bends=True)
    settings = _settings(table[cause], bends=False) if column.numeric else column.levels
    at = column.terms(pd.Series(settings))[:, : len(slopes)]
    return Effect(p_value, _changes(settings, at, slopes, covariance, largest))


def _beyond_line(shape: Shape, values: Floats, response: Floats) -> float:
    """Test a shape against a line. Unlike the BIC, this is not misled by outliers or by unequal variances."""
    terms = np.column_stack([(values - values.mean()) / values.std(), shape.terms(values)])
    terms = terms[:, _independent(terms)]
    slopes, covariance = _regress(terms - terms.mean(axis=0), response - response.mean())
    return _wald(slopes[1:], covariance[1:, 1:], len(values)) if len(slopes) > 1 else 1.0


def _close_terms(shape: Shape, values: Floats, settings: Floats) -> tuple[Floats, Floats]:
    """Give the terms of the rows, and of the settings.

    The shape that predicts best is too smooth for its intervals to hold. So it gets more knots, and the rows near
    each setting get a level of their own.
    """
    terms = np.hstack([shape.finer(values).terms(np.append(values, settings)), neighbourhoods(values, settings)])
    terms = terms[:, _independent(terms[: len(values)])]
    return terms[: len(values)], terms[len(values) :]


def _changes(settings: list[Any], at: Floats, slopes: Floats, covariance: Floats, largest: float) -> pd.DataFrame:
    """Compare each setting, whose terms are `at`, with the first. No chance can change by more than the `largest`."""
    steps = at[1:] - at[0]
    effects, margins = steps @ slopes, 1.96 * np.sqrt(np.einsum("ij,jk,ik->i", steps, covariance, steps))
    sizes = pd.DataFrame({"effect": effects, "low": effects - margins, "high": effects + margins})
    return pd.DataFrame({"from": settings[0], "to": settings[1:]}).join(sizes.clip(-largest, largest))


def _independent(terms: Floats) -> list[int]:
    """List the terms that those before them do not add up to."""
    centred = terms - terms.mean(axis=0)
    products, kept = centred.T @ centred, list[int]()
    for term in range(len(products)):
        if products[term, term] > _LEAST_NOVELTY:
            kept.append(term)
            products = products - np.outer(products[term], products[term]) / products[term, term]
    return kept


def _twins(terms: Floats, held: pd.DataFrame) -> tuple[str, ...]:
    """Pick the few held columns that together come closest to fixing the terms."""
    blocks = {name: Column(held[name]).terms(held[name]) for name in held.columns}

    def share_left(names: Sequence[str]) -> float:
        given = np.column_stack([np.ones(len(terms)), *(blocks[name] for name in names)])
        return float((terms - given @ np.linalg.lstsq(given, terms)[0]).var(axis=0).sum() / terms.var(axis=0).sum())

    twins: list[str] = []
    while len(twins) < min(_MOST_TWINS, len(blocks)) and share_left(twins) > _TWINS_LEAVE:
        twins.append(min((name for name in blocks if name not in twins), key=lambda name: share_left([*twins, name])))
    return tuple(twins)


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
    basis, sizes, axes = np.linalg.svd(x, full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    basis, solver = basis[:, kept], axes[kept].T / sizes[kept]
    slopes = solver @ (basis.T @ y)
    errors = (y - x @ slopes) / np.maximum(1 - (basis**2).sum(axis=1), 0.01)
    variances, directions = np.linalg.eigh((basis.T * errors**2) @ basis)
    # Where a rare category has one outcome only, its own errors are all near 0, and would claim certainty.
    root = solver @ directions * np.sqrt(np.maximum(variances, np.mean(errors**2)))
    return slopes, root @ root.T


def _wald(slopes: Floats, covariance: Floats, rows: int) -> float:
    statistic = slopes @ np.linalg.pinv(covariance, hermitian=True) @ slopes
    return float(stats.f.sf(statistic / len(slopes), len(slopes), max(rows - len(slopes), 1)))
