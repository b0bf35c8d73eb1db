"""When a round of the search may begin, how long it lasts, and when a finished search must begin again."""

import pickle

from river import drift

from tailrace.core.state import State
from tailrace.learners.plain import Plain

SHORTEST, LONGEST, LONGEST_TIE = 30, 400, 4000
DELAYS = 8
"""Predictions that wait together err together, so a round spans so many delays."""
MARGIN = 0.4
"""How closely a round should know a mean loss, as a share of that mean."""
FIRST_CREDIT, MOST_CREDIT = 4000.0, 10_000.0
PARTS_PER_EVENT = 8
"""Copying this many of a model's parts takes about as long as learning one event."""
BLOCK = 25
MEMORY = 1000


class Pace(Plain):
    """Work is counted in events learned by one model, never by the clock, so a replay makes the same choices."""

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._detector = drift.PageHinkley(min_instances=5, delta=0.2, threshold=10.0, mode="up")
        self.events = 0
        self.divergences = 0
        self.credit = FIRST_CREDIT
        self.drifted = False
        self.round_length = 0
        self.shortest = SHORTEST
        self.lineup = 0
        """Changes whenever the copies do."""
        self.delay = 0.0
        """How many other labels usually come between a prediction and its own."""
        self.losses: list[float] = []
        self.blocks = 0
        self.mean_loss = 0.0
        self.mean_square = 0.0

    def open_round(self, copies: int, parts: int) -> None:
        per_copy = 10 + parts // PARTS_PER_EVENT
        self.credit -= (copies + 3) * per_copy
        self.round_length = 0
        # A large model gets long rounds, lest the whole budget go on copying it.
        self.shortest = min(max(SHORTEST, per_copy), LONGEST_TIE)

    def note_delay(self, predicted_at: int) -> None:
        self.delay += (max(self.events - predicted_at, 0) - self.delay) / min(self.events + 1, 200)

    def note(self, loss: float, taught: int, judged: bool = True) -> None:
        """Count an event that `taught` models learned, on which the one that predicted had this loss."""
        self.credit = min(self.credit + self._budget + 1 - taught, MOST_CREDIT)
        self.round_length += judged
        self.losses.append(loss)
        if len(self.losses) == BLOCK:
            self._close_block()

    def round_is_over(self, tied: bool) -> bool:
        """The window is 4 sigma^2 / margin^2 events, with sigma in units of the mean loss.

        A tree's settings show only at its next split, so a round in which all copies tie goes on for longer.
        """
        if self.round_length < min(LONGEST_TIE if tied else max(self.shortest, DELAYS * self.delay), LONGEST_TIE):
            return False
        variance = self.mean_square - self.mean_loss**2
        return self.round_length >= LONGEST or self.round_length * (MARGIN * self.mean_loss) ** 2 >= 4 * variance

    def _close_block(self) -> None:
        mean = sum(self.losses) / BLOCK
        if self.mean_loss > 0:
            self._detector.update(min(mean / self.mean_loss, 10.0))
            self.drifted = self.drifted or self._detector.drift_detected
        self.blocks += 1
        share = 1 / min(self.blocks, MEMORY // BLOCK)
        self.mean_loss += share * (mean - self.mean_loss)
        # One huge loss must not lengthen the next many rounds.
        most = 10 * self.mean_loss
        self.mean_square += share * (sum(min(loss, most) ** 2 for loss in self.losses) / BLOCK - self.mean_square)
        self.losses = []

    def state(self) -> State:
        return super().state() | {"detector": pickle.dumps(self._detector)}

    def restore(self, state: State) -> None:
        super().restore({name: value for name, value in state.items() if name != "detector"})
        self._detector = pickle.loads(state["detector"])
