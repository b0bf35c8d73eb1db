"""Alerts: a lasting fall in hit rate, and a sharp shift in the mix of items."""

import math
from collections import Counter
from statistics import fmean, median

from tailrace.core.state import State
from tailrace.sdk.outputs import Alert

_LASTING_BLOCKS = 5
_REFERENCE_BLOCKS = (10, 30)
_STANDARD_ERRORS = 4
# Fewer chance meetings of equal items than this, and the overlap of two samples is mostly noise.
_FEWEST_PAIRS = 100
_USUAL_SHIFTS = 10


class HitRateWatch:
    """Raises one alert when several blocks in a row all lie well below those before them."""

    def __init__(self, block_size: int) -> None:
        self.block_size = block_size
        self._rates: list[float] = []

    def add(self, rate: float, fall: float | None) -> Alert | None:
        fewest, most = _REFERENCE_BLOCKS
        self._rates = [*self._rates, rate][-most - _LASTING_BLOCKS :]
        earlier, latest = self._rates[:-_LASTING_BLOCKS], self._rates[-_LASTING_BLOCKS:]
        if fall is None or len(earlier) < fewest:
            return None
        before, after = median(earlier), fmean(latest)
        events = _LASTING_BLOCKS * self.block_size
        error = math.sqrt(before * (1 - before) * (1 / events + 1 / (len(earlier) * self.block_size)))
        if max(latest) >= before * (1 - fall) or before - after < _STANDARD_ERRORS * error:
            return None
        # The new level becomes the reference, so that one fall is one alert.
        self._rates = latest
        message = f"The hit rate at 20 fell from {before:.3f} to {after:.3f}, and stayed down for {events:,} events."
        return Alert("performance_drift", "hit_rate@20", message, before, after)

    def state(self) -> State:
        return {"rates": self._rates}

    def restore(self, state: State) -> None:
        self._rates = state["rates"]


class ItemMixWatch:
    """Compares each sample of items with the last but one, so that a change inside a sample is seen whole."""

    def __init__(self) -> None:
        self._samples: list[Counter[str]] = []
        self._shifts: list[float] = []

    def add(self, items: list[str], threshold: float | None) -> Alert | None:
        self._samples = [*self._samples[-2:], Counter(items)]
        if len(self._samples) < 3:
            return None
        earlier, _, latest = self._samples
        shift = _shift(earlier, latest)
        if shift is None:
            return None
        usual = median(self._shifts) if self._shifts else None
        self._shifts = [*self._shifts, shift][-_USUAL_SHIFTS:]
        # Where the mix always moves, as with news, only what comes on top of that counts.
        if threshold is None or usual is None or shift - usual <= threshold * (1 - usual) or usual > 1 - threshold / 2:
            return None
        self._samples = []
        return _mix_alert(earlier, latest, usual, shift)

    def state(self) -> State:
        samples = [{"items": list(sample), "counts": list(sample.values())} for sample in self._samples]
        return {"samples": samples, "shifts": self._shifts}

    def restore(self, state: State) -> None:
        self._samples = [Counter(dict(zip(kept["items"], kept["counts"], strict=True))) for kept in state["samples"]]
        self._shifts = state["shifts"]


def _shift(earlier: Counter[str], latest: Counter[str]) -> float | None:
    """Return 1 - Morisita's overlap of two samples of one size. Unlike most distances it does not grow with sparsity.

    >>> _shift(Counter(tea=50, jam=50), Counter(tea=50, jam=50)), _shift(Counter(tea=100), Counter(jam=100))
    (0.0, 1.0)
    """
    size = latest.total()
    pairs_within = sum([count * (count - 1) for sample in (earlier, latest) for count in sample.values()]) / 2
    if pairs_within < _FEWEST_PAIRS:
        return None
    pairs_across = sum([count * earlier.get(item, 0) for item, count in latest.items()])
    return max(1 - pairs_across / pairs_within * (size - 1) / size, 0.0)


def _mix_alert(earlier: Counter[str], latest: Counter[str], usual: float, shift: float) -> Alert:
    rising = [item for item, _ in (latest - earlier).most_common(5)]
    falling = [item for item, _ in (earlier - latest).most_common(5)]
    message = f"The mix of items shifted by {shift:.2f} on a scale of 0 to 1, where {usual:.2f} is usual."
    if rising:
        before, after = earlier[rising[0]] / earlier.total(), latest[rising[0]] / latest.total()
        message += f" {rising[0]!r} rose most, from {before:.1%} of events to {after:.1%}."
    return Alert("feature_drift", "item", message, usual, shift, {"rising": rising, "falling": falling})
