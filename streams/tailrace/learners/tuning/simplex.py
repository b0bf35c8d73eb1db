"""A Nelder-Mead search over the unit cube, for losses that can only be compared within one window of a stream."""

import math
from collections.abc import Sequence

from tailrace.core.state import State

Point = list[float]


class NelderMead:
    """Ask for points, score them all on the same events, and tell their losses.

    Each round scores the n + 1 vertices again, beside the reflection, expansion, contraction, midpoint and shrink
    points of Veloso, Gama and Malheiro, "Self Hyper-Parameter Tuning for Data Streams" (2018). The reflection or
    expansion replaces the worst vertex if it also beats another vertex; otherwise the best of the five does.
    Nothing is random.

    Parameters
    ----------
    start
        The first vertex, with each coordinate between 0 and 1.
    step
        How far the other vertices lie from it, one along each axis.
    tolerance
        The search has converged when no vertex is further than this from the best, along any axis.

    Examples
    --------
    >>> search = NelderMead([0.5, 0.5], tolerance=0.001)
    >>> while not search.converged:
    ...     _ = search.tell([(x - 0.2) ** 2 + (y - 0.9) ** 2 for x, y in search.ask()])
    >>> [round(coordinate, 2) for coordinate in search.best]
    [0.2, 0.9]
    """

    def __init__(self, start: Sequence[float], step: float = 0.25, tolerance: float = 0.05) -> None:
        if not start or not all(0 <= coordinate <= 1 for coordinate in start):
            raise ValueError("start needs at least one coordinate, each between 0 and 1")
        if not 0 < tolerance < step <= 0.5:
            raise ValueError("expected 0 < tolerance < step <= 0.5")
        self.start = start
        self.step = step
        self.tolerance = tolerance
        self.vertices: list[Point] = []
        """The simplex, best vertex first."""
        self.rounds = 0
        """How many rounds have been told since the last restart."""
        self.restart(start)

    @property
    def best(self) -> Point:
        return list(self.vertices[0])

    @property
    def converged(self) -> bool:
        return all(_distance(vertex, self.vertices[0]) <= self.tolerance for vertex in self.vertices)

    def restart(self, around: Sequence[float] | None = None) -> None:
        """Open a new simplex at a point, by default the best so far."""
        first = [float(coordinate) for coordinate in (self.vertices[0] if around is None else around)]
        self.vertices = [first]
        for axis, coordinate in enumerate(first):
            moved = coordinate + self.step if coordinate < 0.5 else coordinate - self.step
            self.vertices.append([*first[:axis], moved, *first[axis + 1 :]])
        self.rounds = 0

    def ask(self) -> list[Point]:
        """Return the points to score: the vertices, then the candidates. Asking changes nothing.

        The first round has no candidates, since the worst vertex is not known yet.
        """
        return [list(vertex) for vertex in self.vertices] + (self._candidates() if self.rounds else [])

    def tell(self, losses: Sequence[float]) -> list[int]:
        """Take a loss for each point of `ask`, and move. NaN counts as the worst loss; a tie keeps the older point.

        Return, for each vertex of the new simplex, its index among those points: a caller that keeps a model per
        point keeps these.
        """
        points = self.ask()
        if len(losses) != len(points):
            raise ValueError(f"expected {len(points)} losses, got {len(losses)}")

        def loss(index: int) -> float:
            return math.inf if math.isnan(losses[index]) else losses[index]

        kept = list(range(len(self.vertices)))
        # The candidates were drawn up against the last vertex. If that has now become the best, it stays.
        if self.rounds and min(kept, key=loss) != kept[-1]:
            candidates = range(len(kept), len(points))
            outward = min(candidates[:2], key=loss)
            # Always taking the best candidate would shrink the simplex before it has arrived.
            kept[-1] = outward if loss(outward) < max(map(loss, kept[:-1])) else min(candidates, key=loss)
        kept.sort(key=loss)
        self.vertices = [points[index] for index in kept]
        self.rounds += 1
        return kept

    def _candidates(self) -> list[Point]:
        *face, worst = self.vertices
        centre = [sum(axis) / len(face) for axis in zip(*face, strict=True)]
        reflection, expansion = _along(centre, worst, -1.0), _along(centre, worst, -2.0)
        contraction = _along(centre, worst, 0.5)
        if len(face) == 1:
            # On a line the midpoint is the best vertex, and the shrink point is the contraction.
            return [reflection, expansion, contraction]
        # The exact midpoint lies in the face opposite the worst vertex, and would flatten the simplex for good.
        midpoint = _along(centre, worst, -0.25)
        return [reflection, expansion, contraction, midpoint, _along(face[0], worst, 0.5)]

    def state(self) -> State:
        return {"vertices": [list(vertex) for vertex in self.vertices], "rounds": self.rounds}

    def restore(self, state: State) -> None:
        self.vertices = [list(vertex) for vertex in state["vertices"]]
        self.rounds = state["rounds"]


def _along(origin: Point, target: Point, share: float) -> Point:
    """Go a share of the way to `target`. A coordinate that would leave the cube stops short of the wall."""
    point = []
    for start, end in zip(origin, target, strict=True):
        free = start + share * (end - start)
        wall = min(max(free, 0.0), 1.0)
        point.append(free if free == wall else start + 0.75 * (wall - start))
    return point


def _distance(one: Point, other: Point) -> float:
    return max(abs(a - b) for a, b in zip(one, other, strict=True))
