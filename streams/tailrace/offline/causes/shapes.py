"""Lets the data choose the form of an effect that a gentle curve does not fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from tailrace.offline.causes.columns import Floats

_KNOT_COUNTS = (2, 4, 8, 16, 32)
_MOST_JUMPS, _FEWEST_ROWS = 8, 10


@dataclass(frozen=True)
class Shape:
    """A natural cubic spline through the `knots`, which may jump just above each of the `jumps`."""

    knots: Floats
    jumps: tuple[float, ...] = ()

    def terms(self, x: Floats) -> Floats:
        spline = CubicSpline(self.knots, np.eye(len(self.knots))[:, 1:], bc_type="natural")
        return np.column_stack([spline(x.clip(self.knots[0], self.knots[-1])), *(x > jump for jump in self.jumps)])

    def finer(self, x: Floats) -> "Shape":
        return replace(self, knots=_knots(x, min(2 * len(self.knots) + 4, _KNOT_COUNTS[-1], len(x) // _FEWEST_ROWS)))

    @property
    def gentle(self) -> bool:
        return len(self.knots) <= _KNOT_COUNTS[1] and not self.jumps


def choose_shape(x: Floats, y: Floats) -> Shape:
    """Choose the number of knots, and the jumps, by the BIC."""
    order = np.argsort(x, kind="stable")
    shapes = [Shape(_knots(x, count)) for count in _KNOT_COUNTS if count * _FEWEST_ROWS <= len(x)]
    return min((_with_jumps(shape, x[order], y[order]) for shape in shapes), key=lambda each: each[0])[1]


def _knots(x: Floats, count: int) -> Floats:
    distinct = np.unique(x)
    return distinct if len(distinct) <= count else np.unique(np.quantile(x, np.linspace(0, 1, count), method="nearest"))


def _with_jumps(shape: Shape, x: Floats, y: Floats) -> tuple[float, Shape]:
    """Add the jump that fits best, again and again. Give the least BIC on the way, and its shape. `x` is sorted."""
    rows, tried = len(x), []
    below = np.flatnonzero(np.diff(x)) + 1
    below = below[np.minimum(below, rows - below) >= _FEWEST_ROWS]
    for _ in range(_MOST_JUMPS + 1):
        basis = np.linalg.qr(np.column_stack([np.ones(rows), shape.terms(x)])).Q
        errors = y - basis @ (basis.T @ y)
        # A jump has a place as well as a height, so it counts double.
        price = (basis.shape[1] + len(shape.jumps)) * np.log(rows)
        tried.append((rows * np.log(errors @ errors + 1e-12 * (y @ y) + 1e-300) + price, shape))
        # Running sums weigh every place at once: what a jump there adds to the basis, and how it meets the errors.
        novelty = below - (basis.cumsum(axis=0)[below - 1] ** 2).sum(axis=1)
        gains = np.where(novelty > 0.5, errors.cumsum()[below - 1] ** 2 / np.maximum(novelty, 0.5), 0)
        if not gains.any():
            break
        best = below[gains.argmax()]
        shape = replace(shape, jumps=(*shape.jumps, x[best - 1]))
        # Two jumps close together would only fence in an outlier.
        below = below[abs(below - best) >= _FEWEST_ROWS]
    return min(tried, key=lambda each: each[0])


def neighbourhoods(x: Floats, settings: Floats) -> Floats:
    """Mark the rows closest to each setting: those at it, if they are enough. The settings' own marks come last.

    Their share falls as the rows grow, so that what a shape misses among them stays small beside the noise.
    """
    wanted = max(_FEWEST_ROWS, round(len(x) ** 0.6))
    gaps = np.abs(np.append(x, settings)[:, None] - settings)
    enough = (gaps[: len(x)] == 0).sum(axis=0) >= max(_FEWEST_ROWS, wanted / 3)
    reach = np.where(enough, 0, np.partition(gaps[: len(x)], wanted - 1, axis=0)[wanted - 1])
    return np.array((gaps <= reach) & (gaps == gaps.min(axis=1, keepdims=True)), float)
