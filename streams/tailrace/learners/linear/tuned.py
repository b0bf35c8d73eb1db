"""The linear model, with its rates tuned by a Nelder-Mead search while it learns."""

from collections.abc import Mapping

import numpy as np

from tailrace.learners.linear import kernels
from tailrace.learners.linear.model import Linear
from tailrace.learners.linear.terms import Row
from tailrace.learners.tuning.pace import DELAYS
from tailrace.learners.tuning.ranges import Range
from tailrace.learners.tuning.search import Search

ROUND = 200
"""The least number of labels on which a round's copies are compared."""
PATIENCE = 25
"""A search that has converged begins again once it is so many rounds old. Copies are cheap, so it need not rest."""
ANCHORS = (0.25, 0.45, 0.6)
"""How far along every range three copies stay, whose weights are never replaced."""


class TunedLinear(Linear):
    """Each point of the search has a copy of the weights. The copy with the least loss in this round predicts.

    A copy is judged by what it said when the event came, however late the label is. Under late labels a high
    rate can win a round by luck, and leave noise in the weights that no low rate undoes. The anchors are the way back.
    A round is also too short to judge by if a class is rare, so an anchor that does best in the long run predicts.
    """

    _careful = True

    def __init__(self, classify: bool, rates: Mapping[str, float], max_terms: int, ranges: Mapping[str, Range]) -> None:
        super().__init__(classify, rates, max_terms)
        self.search = Search(ranges, rates)
        self.records = np.zeros(1 + len(ANCHORS))
        self.round = 0
        self.scored = 0
        self.unscored = 0
        """Labels in this round whose events came in an earlier one."""
        self._open_round(0)

    def forecast(self, x: Row) -> tuple[list[float], list[float]]:
        said = self._opinions(x)
        memo = [*map(float, (self.round, kernels.leader(self.copies), len(said))), *said.ravel().tolist()]
        return said[kernels.speaker(self.copies, self.records)].tolist(), memo

    def learn(self, x: Row, target: float, memo: list[float] | None = None) -> None:
        its_round, leading, copies, *opinions = memo or self.forecast(x)[1]
        said = np.array(opinions).reshape(int(copies), -1)
        super().learn(x, target)
        kernels.keep_records(said, int(leading), float(target), self.records)
        if its_round == self.round:
            kernels.score(said, float(target), self.copies)
            self._ran(1)
        else:
            self.unscored += 1

    def _stretch(self, most: int) -> int:
        return max(ROUND, DELAYS * self.unscored) - self.scored

    def _ran(self, rows: int) -> None:
        self.scored += rows
        if self._stretch(0) <= 0:
            search, losses = self.search, self.copies[:, kernels.LOSS] / self.scored
            searching = len(losses) - len(ANCHORS)
            winner = search.tell(losses[:searching].tolist(), self.learned, self.scored)
            if self.unscored and (best := kernels.leader(self.copies)) >= searching:
                winner = best
                search.restart([ANCHORS[best - searching]] * len(search.ranges))
            elif search.simplex.converged and search.simplex.rounds >= PATIENCE:
                search.restart()
            self._open_round(winner)

    def _open_round(self, winner: int) -> None:
        points, anchors = self.search.ask(), range(-len(ANCHORS), 0) if self.round else [0] * len(ANCHORS)
        self.copies = self._copies(points + [self.search.settings_at([at] * len(points[0])) for at in ANCHORS])
        self._weights = self._weights.take([*[winner] * len(points), *anchors], axis=1)
        self.round += 1
        self.scored = self.unscored = 0
