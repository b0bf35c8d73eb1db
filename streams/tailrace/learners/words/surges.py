"""How often each term is used now, against how often it could be expected."""

import math
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, Table
from tailrace.learners.words.arrays import Floats, Ids, Mask
from tailrace.learners.words.timeline import PeriodLength

_COLUMNS = ["now", "previous", "long", "recent", "pairs", "rate", "evenness", "is_new_phrase"]
_TERM = np.dtype([*((name, np.float32) for name in _COLUMNS), ("story", np.int32), ("quiet_for", np.int32)])
"""Independent uses in this period, in the one before, and in earlier ones at two speeds of fading; how often they fell
in the same period; and from those the gamma law of the term's rate."""

FEWEST_DOCUMENTS = 5
_LEAST_RATIO = 3
_LOOKS = 5
"""A term is tested at each use and over two spans, which is about as many chances as this."""
_LONG_FADING, _RECENT_FADING = 0.5 ** (1 / 52), 0.5 ** (1 / 2)
_UNSEEN = 0.5
"""The count from which a term that was never seen is expected."""
_LEAST_DISPERSION, _SEASONAL_DISPERSION, _MOST_DISPERSION = 0.1, 0.2, 1.0
_SEASONAL_TERMS = 2000
_UNIT_VOLUME = np.array([1.0, 0.0, 0.0])
_YEAR_AGO = {"day": (358, 372), "week": (50, 54), "month": (11, 13)}


class Surge(NamedTuple):
    documents: int
    expected: float
    surprise: float
    """Minus the logarithm of the chance of so many."""


class Surges:
    """The count of this period is tested, and so is that of the last two, lest a story be cut in half.

    Both are set against the periods before those two. Volume is the sum of all terms' counts.
    """

    def __init__(self, length: PeriodLength) -> None:
        self.terms = Table(_TERM)
        self.volumes = np.zeros(3)
        """Of this period and of the one before; and the tokens of all periods, whether they counted or not."""
        self._year_ago = _YEAR_AGO.get(str(length), (0, -1))
        self._past = dict.fromkeys(["long", "recent", "squares", "forgotten", "tested", "counted"], 0.0)
        self._seasons: list[tuple[int, Ids, Floats]] = []
        """The rates of the commonest terms in each period of the last year."""

    @property
    def past_volume(self) -> float:
        return self._past["long"]

    def reserve(self, size: int) -> None:
        if size > self.terms.size:
            first = self.terms.extend(size - self.terms.size)
            self.terms.data["long"][first:size] = self._past["forgotten"]

    def bar(self, false_alarms: float) -> float:
        return math.log(_LOOKS * max(1000.0, self._past["tested"]) / false_alarms)

    def of(self, term: int, share: float = 1.0, weight: float = 1.0) -> Surge:
        """Test a term, as if only this `share` of its uses were its own, and a document were worth only `weight`."""
        volumes = weight * self.volumes
        count, expected, surprise = _surge(self.terms.data, term, share * weight, volumes, self.past_volume)
        return Surge(round(count / weight), expected / weight, surprise)

    def rate(self, term: int) -> float:
        """Return the share of the volume that a term is expected to have."""
        return _surge(self.terms.data, term, 0.0, _UNIT_VOLUME, self.past_volume)[1]

    def recall(self, phrase: int, rate: float) -> None:
        """Allow for a phrase's uses before it was known to be one, at a `rate` for each token."""
        rate *= self.volumes[2] / (self._past["counted"] + self.volumes[0])
        term = self.terms.data[phrase]
        term["long"], term["is_new_phrase"] = max(term["long"], rate * self.past_volume), 0
        term["rate"] = max(term["rate"], rate)
        term["evenness"] = term["evenness"] or 1 / _MOST_DISPERSION

    def start_period(self, ended: int, number: int) -> None:
        terms, past = self.terms.used, self._past
        self._keep_season(ended, number)
        past["counted"] += float(self.volumes[0])
        past["tested"] = float(np.count_nonzero(terms["now"]))
        self._fold(terms["previous"], float(self.volumes[1]))
        terms["previous"], self.volumes[1] = terms["now"], self.volumes[0]
        terms["now"], self.volumes[0] = 0, 0
        if not past["long"]:  # The second period has nothing else to be set against.
            self._fold(terms["previous"], float(self.volumes[1]))
            terms["previous"], self.volumes[1] = 0, 0
        terms["quiet_for"] = np.maximum(terms["quiet_for"] - 1, 0)
        if past["long"]:
            self._expect(number)

    def _keep_season(self, ended: int, number: int) -> None:
        now = self.terms.used["now"]
        ids = np.flatnonzero(now >= 3).astype(np.int32)
        ids = ids[np.argsort(-now[ids], kind="stable")[:_SEASONAL_TERMS]]
        self._seasons.append((ended, ids, now[ids] / np.float32(max(self.volumes[0], 1))))
        self._seasons = [season for season in self._seasons if 0 < number - season[0] <= self._year_ago[1]]

    def _fold(self, counts: Floats, volume: float) -> None:
        if not volume:
            return
        terms, past = self.terms.used, self._past
        for name, fading in (("long", _LONG_FADING), ("recent", _RECENT_FADING)):
            terms[name] = terms[name] * fading + counts
            past[name] = past[name] * fading + volume
        terms["pairs"] = terms["pairs"] * _LONG_FADING + counts * (counts - 1)
        past["squares"] = past["squares"] * _LONG_FADING + volume * volume

    def _expect(self, number: int) -> None:
        """Expect the highest of a term's lasting rate, its recent one, and that of this time last year."""
        terms, past = self.terms.used, self._past
        long, recent = terms["long"].astype(np.float64), terms["recent"].astype(np.float64)
        # A few recent uses are the first of a story, and no new level.
        rate = np.maximum((long + _UNSEEN) / past["long"], (recent - 2 * np.sqrt(recent)) / past["recent"])
        seasonal = np.zeros_like(rate)
        for ended, ids, rates in self._seasons:
            if number - ended >= self._year_ago[0]:
                seasonal[ids] = np.maximum(seasonal[ids], rates)
        # Under Poisson's law, so many pairs of a term's uses would share a period. What is beyond is its dispersion.
        by_chance = (long / past["long"]) ** 2 * past["squares"]
        known = by_chance >= 5
        usual = float(np.median(terms["pairs"][known] / by_chance[known] - 1)) if known.any() else 0.0
        usual = max(usual, _LEAST_DISPERSION)
        dispersion = np.clip((terms["pairs"] - by_chance + 5 * usual) / (by_chance + 5), usual, _MOST_DISPERSION)
        # The season is what made such a term look erratic.
        dispersion[seasonal > _LEAST_RATIO * rate] = max(usual, _SEASONAL_DISPERSION)
        terms["rate"] = np.maximum(rate, seasonal)
        terms["evenness"] = 1 / np.minimum(_MOST_DISPERSION, dispersion + 1 / (long + _UNSEEN))

    def forget(self, gone: Mask) -> None:
        """A word that comes back may have been as common as those that were evicted."""
        terms, gone = self.terms.used, gone[: self.terms.size]
        self._past["forgotten"] = float(np.quantile(terms["long"][gone], 0.9)) if gone.any() else 0.0
        terms[gone] = 0
        terms["long"][gone] = self._past["forgotten"]
        self._seasons = [(ended, ids[~gone[ids]], rates[~gone[ids]]) for ended, ids, rates in self._seasons]

    def state(self) -> State:
        return {"terms": self.terms.state(), "volumes": self.volumes, "past": self._past, "seasons": self._seasons}

    def restore(self, state: State) -> None:
        self.terms.restore(state["terms"])
        self.volumes, self._past = state["volumes"], dict(state["past"])
        self._seasons = [(ended, ids, rates) for ended, ids, rates in state["seasons"]]


@kernel
def count_terms(terms: Ids, fresh: Mask, table: Array, volumes: Array, past: float, bar: float, due: Ids) -> int:
    """Count a document's `fresh` terms. Write those that are then past the bar to `due`, and return their number."""
    volumes[0] += fresh.sum()
    volumes[2] += len(terms)
    found = 0
    for position, term in enumerate(terms):
        if not fresh[position]:
            continue
        row = table[term]
        row.now += 1
        both, least = row.now + row.previous, _LEAST_RATIO * row.rate
        is_usual = (row.now < least * volumes[0]) & (both < least * (volumes[0] + volumes[1]))
        if is_usual | (both < FEWEST_DOCUMENTS) | (row.quiet_for > 0) | (not past):
            continue
        count, _, surprise = _surge(table, term, 1.0, volumes, past)
        if count >= FEWEST_DOCUMENTS and surprise > bar and found < len(due):
            due[found] = term
            found += 1
    return found


@kernel
def _surge(table: Array, term: int, share: float, volumes: Array, past: float) -> tuple[float, float, float]:
    """Return the count, the expectation and the surprise of the more surprising of the two spans."""
    row = table[term]
    # A term that was first seen in this period has no law of its own yet.
    rate = float(row.rate if row.evenness else (row.long + _UNSEEN) / past)
    shape = np.float64(row.evenness) if row.evenness else 1 / _MOST_DISPERSION
    count, expected = share * row.now, rate * volumes[0]
    both, both_expected = count + share * row.previous, expected + rate * volumes[1]
    alone, together = _surprise(count, expected, shape), _surprise(both, both_expected, shape)
    return (both, both_expected, together) if together > alone else (count, expected, alone)


@kernel
def _surprise(count: float, expected: float, shape: float) -> float:
    """Bound the tail of the negative binomial law by a geometric series."""
    if count < 2 or count < _LEAST_RATIO * expected or not expected:
        return 0.0
    odds = expected / (expected + shape)
    ways = math.lgamma(count + shape) - math.lgamma(shape) - math.lgamma(count + 1)
    at_count = ways + count * math.log(odds) + shape * math.log1p(-odds)
    return math.log1p(-odds * (count + shape) / (count + 1)) - at_count
