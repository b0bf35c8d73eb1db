"""The linear model at fixed rates. A target is a number, or a class's index."""

from collections.abc import Mapping, Sequence

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import Floats, grown, with_rows
from tailrace.learners.linear import kernels
from tailrace.learners.linear.terms import Row, Rows, Terms
from tailrace.learners.plain import Plain

RATES = ("lr", "intercept_lr", "l2")


class Linear(Plain):
    """On numbers it computes what River's `StandardScaler` does before `LinearRegression` or `LogisticRegression`.

    Each text and each boolean is a flag with a weight of its own. A missing feature adds nothing.

    >>> model = Linear(False, {"lr": 0.05, "intercept_lr": 0.05, "l2": 0.0}, max_terms=100)
    >>> for rooms in [1, 2, 3, 4] * 200:
    ...     model.learn({"rooms": rooms, "city": "Oslo"}, 100.0 * rooms)
    >>> round(model.forecast({"rooms": 3, "city": "Oslo"})[0][0])
    300
    """

    _careful = False
    """Whether far-out values and long steps are cut short, which River does not do."""

    def __init__(self, classify: bool, rates: Mapping[str, float], max_terms: int) -> None:
        self._classify, self._rates = classify, rates
        self._terms: Floats = np.zeros((1, 4))
        self._weights: Floats = np.zeros((1, 1, 2 if classify else 1))
        self.vocabulary = Terms(max_terms)
        self.copies = self._copies([{}])
        self.records: Floats = np.zeros(1)
        self.learned = 0

    def forecast(self, x: Row) -> tuple[list[float], list[float] | None]:
        """Return the number or the probabilities, and a memo that `learn` wants back."""
        return self._opinions(x)[0].tolist(), None

    def learn(self, x: Row, target: float, memo: list[float] | None = None) -> None:
        if self.vocabulary.lack_room_for(x):
            self._forget_stalest()
        slots, values = self.vocabulary.encode(x, admit=True)
        self._fit(int(target) + 1 if self._classify else 1)
        arrays, scratch = (self._terms, self._weights, self.copies), np.empty(self._weights.shape[1:])
        kernels.teach(slots, values, float(target), self.learned, *arrays, self._careful, scratch)
        self.learned += 1

    def learn_rows(self, rows: Rows, targets: Sequence[float], floor: float, ceiling: float) -> Floats:
        """Predict and learn rows, up to the first that is of a new class, or whose prediction is out of bounds."""
        self._fit(1)
        wanted = np.array(targets[: len(rows.edges) - 1], np.float64)
        if self._classify and (new := np.flatnonzero(wanted >= self._weights.shape[2])).size:
            wanted = wanted[: new[0]]
        published, done = np.empty((len(wanted), self._weights.shape[2])), 0
        while done < len(wanted):
            part = wanted[done : done + self._stretch(len(wanted))]
            count = kernels.run(
                rows.edges[done:], rows.slots, rows.values, part, self.learned, self._terms, self._weights,
                self.copies, self.records, self._careful, floor, ceiling, published[done:],
            )  # fmt: skip
            done += count
            self.learned += count
            self._ran(count)
            if count < len(part):
                break
        while (last := len(self.vocabulary.slots)) and not self._terms[last, kernels.COUNT]:
            self.vocabulary.slots.popitem()  # It was admitted for a row that was not reached.
        return published[:done]

    def _stretch(self, most: int) -> int:
        """Say how many rows the kernel may take in one go."""
        return most

    def _ran(self, rows: int) -> None:
        """Note that the kernel has predicted and learned so many rows."""

    def _opinions(self, x: Row) -> Floats:
        said = np.empty(self._weights.shape[1:])
        kernels.opine(*self.vocabulary.encode(x, admit=False), self._terms, self._weights, self._careful, said)
        return said

    def _copies(self, changes: Sequence[Mapping[str, float]]) -> Floats:
        return np.array([[*({**self._rates, **change}[name] for name in RATES), 0.0] for change in changes], np.float64)

    def _fit(self, outputs: int) -> None:
        if (rows := len(self.vocabulary.slots) + 1) > len(self._terms):
            self._terms, self._weights = with_rows(self._terms, rows), with_rows(self._weights, rows)
        if outputs > self._weights.shape[2]:
            self._weights = grown(self._weights, (*self._weights.shape[:2], outputs))

    def _forget_stalest(self) -> None:
        """Forgetting a quarter at a time keeps it rare."""
        count = len(self.vocabulary.slots)
        stalest_first = self._terms[1 : count + 1, kernels.LAST_SEEN].argsort(kind="stable") + 1
        kept = sorted(stalest_first[count // 4 :].tolist())
        self.vocabulary.keep(kept)
        self._terms, self._weights = self._terms[[0, *kept]], self._weights[[0, *kept]]

    def state(self) -> State:
        used = len(self.vocabulary.slots) + 1
        return super().state() | {"_terms": self._terms[:used], "_weights": self._weights[:used]}
