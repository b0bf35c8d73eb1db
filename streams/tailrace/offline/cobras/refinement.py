"""The loop of COBRAS: split the largest super-instance, and ask where its parts belong."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailrace.offline.cobras.constraints import Constraints
from tailrace.offline.cobras.spaces import Members, Space

Oracle = Callable[[int, int], bool | None]
"""Says whether the series at two positions belong together, or None to stop."""
Answer = tuple[int, int, bool]

# Without a cap, a run of "no" would ask for about as many parts as there are series.
_MOST_DEPTH = 6


@dataclass(eq=False)
class SuperInstance:
    """Series that are taken to belong together until they are split."""

    members: Members
    representative: int
    splittable: bool = True


class _NoMoreAnswers(Exception):
    pass


class Refinement:
    """Two super-instances share a cluster if the answers link their representatives."""

    def __init__(self, space: Space, oracle: Oracle, budget: int, askable: NDArray[np.bool_]) -> None:
        self.answers: list[Answer] = []
        self._space = space
        self._oracle = oracle
        self._budget = budget
        self._askable = askable
        self._known = Constraints()
        self.parts = [self._super_instance(np.arange(len(askable)))]
        with suppress(_NoMoreAnswers):
            while candidates := [part for part in self.parts if part.splittable]:
                self._refine(max(candidates, key=lambda part: len(part.members)))

    def labels(self) -> NDArray[np.intp]:
        """Number the clusters from the largest down."""
        groups = np.empty(len(self._askable), np.intp)
        for part in self.parts:
            groups[part.members] = self._known.group(part.representative)
        _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        return np.argsort(np.argsort(-sizes, kind="stable"))[labels]

    def _refine(self, whole: SuperInstance) -> None:
        pieces = self._split(whole.members, 2 ** max(1, self._depth(whole)))
        if len(pieces) < 2:
            whole.splittable = False
            return
        others = [part for part in self.parts if part is not whole]
        if not others:
            # A round that is cut short is dropped, except the first, which has nothing to go back to.
            self.parts = pieces
        self._merge(pieces, others)
        self.parts = others + pieces

    def _depth(self, part: SuperInstance) -> int:
        """Count how often the smaller half can be halved before both halves belong together."""
        depth = 0
        while depth < _MOST_DEPTH and len(halves := self._split(part.members, 2)) == 2:
            if self._same(halves[0].representative, halves[1].representative):
                break
            depth += 1
            part = min(halves, key=lambda half: len(half.members))
        return depth

    def _merge(self, pieces: list[SuperInstance], others: list[SuperInstance]) -> None:
        """Settle every new pair, closest first. Most follow from earlier answers."""
        representatives = np.array([part.representative for part in pieces + others])
        pairs: list[tuple[float, int, int]] = []
        for number, piece in enumerate(pieces[: len(representatives) - 1]):
            later = representatives[number + 1 :]
            distances = self._space.distances(piece.representative, later)
            pairs += [(far, piece.representative, int(other)) for far, other in zip(distances, later, strict=True)]
        for _, a, b in sorted(pairs):
            self._same(a, b)

    def _split(self, members: Members, parts: int) -> list[SuperInstance]:
        parts = min(parts, int(self._askable[members].sum()))
        sets = self._space.split(members, parts) if parts > 1 else [members]
        pieces = [self._super_instance(each) for each in sets if self._askable[each].any()]
        if parts > 1 and len(pieces) == 1 and len(sets) > 1:
            return self._split_askable(members, parts)
        representatives = np.array([piece.representative for piece in pieces])
        for orphans in (each for each in sets if not self._askable[each].any()):
            centre = orphans[self._space.centrality(orphans).argmax()]
            nearest = pieces[self._space.distances(centre, representatives).argmin()]
            nearest.members = np.union1d(nearest.members, orphans)
        return pieces

    def _split_askable(self, members: Members, parts: int) -> list[SuperInstance]:
        """Outliers that cannot be asked about would otherwise take every split, and end the questions early."""
        askable = self._askable[members]
        pieces, rest = self._split(members[askable], parts), members[~askable]
        nearest = np.argmin([self._space.distances(piece.representative, rest) for piece in pieces], axis=0)
        for number, piece in enumerate(pieces):
            piece.members = np.union1d(piece.members, rest[nearest == number])
        return pieces

    def _super_instance(self, members: Members) -> SuperInstance:
        scores = np.where(self._askable[members], self._space.centrality(members), -np.inf)
        return SuperInstance(members, int(members[scores.argmax()]))

    def _same(self, a: int, b: int) -> bool:
        if (known := self._known.same(a, b)) is not None:
            return known
        a, b = sorted((a, b))
        if len(self.answers) >= self._budget or (answer := self._oracle(a, b)) is None:
            raise _NoMoreAnswers
        self.answers.append((a, b, bool(answer)))
        self._known.add(a, b, answer)
        return answer
