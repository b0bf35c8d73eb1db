"""Statistics of each key's recent values."""

import hashlib
import itertools
import math
from array import array
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.core.state import State
from tailrace.learners.features import series
from tailrace.learners.features.series import COUNT, LAST, MAX, MIN, NUMBERS, ROW, SUM, TEXT, Doubles

FEW_ENTRIES = 128
"""Up to this many are added up one by one; a key with more gets buckets."""
BUCKETS_PER_WINDOW = 32
MAX_BUCKETS = 1024
FEW_KEYS = 10_000
"""Idle keys stay while there are no more than this, so that a key whose clock lags keeps its entries."""
SHARED_TEXTS, NAMED_TEXTS, NAME_LENGTH = 8, 1000, 64
_ARITHMETIC = frozenset({"sum", "mean", "min", "max", "deviation"})
_NO_BUCKETS: Doubles = array("d")


def text_code(text: str) -> float:
    """Hash a text to one of 2**61 floats, all too large to be an event's number."""
    bits = int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())
    return math.ldexp(TEXT * (1 + (bits % 2**52) / 2**52), bits >> 55)


def joint_code(codes: Sequence[float]) -> float:
    return text_code(" ".join([(code + 0.0).hex() for code in codes]))  # Adding 0 makes -0.0 the same as 0.0.


class Window:
    """The entries of the last `over` milliseconds, by key. Keys and values are numbers, or the codes of texts."""

    def __init__(self, over: int) -> None:
        self._over = over
        self._width = -(-over // BUCKETS_PER_WINDOW)
        self.entries: OrderedDict[float, Doubles] = OrderedDict()
        """The key that has gone longest without an entry comes first."""
        self._buckets: dict[float, Doubles] = {}
        self.texts: dict[float, str] = {}
        self.size = 0
        """How many entries are held. A bucket counts as the four whose room it takes."""

    def configure(self, pattern: tuple[str, str], stats: Sequence[str], lags: Sequence[int], lateness: int) -> None:
        """A feature's name is its statistic's, between the two parts of `pattern`."""
        self._names = {stat: stat.join(pattern) for stat in stats}
        self._lags = {f"lag{lag}".join(pattern): lag for lag in lags}
        if "last" in stats:
            self._lags[self._names["last"]] = 1
        self._pattern = pattern
        self._calculates = not _ARITHMETIC.isdisjoint(stats)
        self._kept = self._over + lateness

    def describe(self, key: float, time: int, features: dict[str, Any]) -> None:
        """Add to `features` the statistics of the entries in the window that ends at `time`."""
        names, count = self._names, 0.0
        if (entries := self.entries.get(key)) is not None:
            size, after = len(entries) >> 1, time - self._over
            start, stop = series.span(entries, after, time)
            # A window that starts at the oldest entry may reach further back, to where only buckets are left.
            bucketed = (stop - start > FEW_ENTRIES or not start) and key in self._buckets
            if whole := series.within(self._buckets[key], after, time) if bucketed else _NO_BUCKETS:
                values = series.outside(entries, start, stop, whole)
                count = len(values) + sum(whole[COUNT::ROW])
            else:
                values = entries[size + start : size + stop]
                count += stop - start
            if count and self._calculates:
                self._calculate(whole, values, count, features)
            if stop > start:
                if "since_last" in names:
                    features[names["since_last"]] = (time - entries[stop - 1]) / 1000
                if self._lags:
                    self._recall(entries, size + start, size + stop, features)
                if "distinct" in names or (self.texts and "mean" in names):
                    self._compare(entries[size + start : size + stop], features)
        if "count" in names:
            features[names["count"]] = count

    def _calculate(self, whole: Doubles, numbers: Doubles, count: float, features: dict[str, Any]) -> None:
        if self.texts:
            numbers = array("d", [value for value in numbers if value < TEXT])
            if not (count := len(numbers) + sum(whole[NUMBERS::ROW])):
                return
        # `sum` rounds differently from one Python version to the next.
        names, total = self._names, math.fsum(numbers + whole[SUM::ROW] if whole else numbers)
        if "sum" in names:
            features[names["sum"]] = total
        if "mean" in names:
            features[names["mean"]] = total / count
        if "min" in names:
            features[names["min"]] = min(numbers + whole[MIN::ROW])
        if "max" in names:
            features[names["max"]] = max(numbers + whole[MAX::ROW])
        if "deviation" in names and count > 1:
            features[names["deviation"]] = math.sqrt(series.squares_around(total / count, whole, numbers) / (count - 1))

    def _recall(self, entries: Doubles, start: int, stop: int, features: dict[str, Any]) -> None:
        for name, lag in self._lags.items():
            if stop - lag < start:
                continue
            if (value := entries[stop - lag]) < TEXT:
                features[name] = value
            else:
                features[f"{name}.{self.texts.get(value, '(other)')}"] = True

    def _compare(self, values: Doubles, features: dict[str, Any]) -> None:
        if "distinct" in self._names:
            features[self._names["distinct"]] = float(series.distinct(values))
        if self.texts and "mean" in self._names:
            name, codes = "share".join(self._pattern), np.frombuffer(values)
            for code, text in itertools.islice(self.texts.items(), SHARED_TEXTS):
                features[f"{name}.{text}"] = int(np.count_nonzero(codes == code)) / len(values)

    def name_text(self, code: float, text: str) -> None:
        """Must be told of each text before its code is added as a value."""
        if len(self.texts) < NAMED_TEXTS:
            self.texts.setdefault(code, text[:NAME_LENGTH])

    def add(self, key: float, value: float, time: int, now: int | None, most: int) -> None:
        """Add an entry, and keep at least the key's `most` latest. `now` is the stream's time, if it has one yet."""
        # Both the stream and the entry must have moved on, so that one stray time expires nothing.
        expired = -math.inf if now is None else (now if now < time else time) - self._kept
        if (entries := self.entries.get(key)) is None:
            self.entries[key] = array("d", (time, value))
            self.size += 1
            if now is not None:
                self._drop_idle(expired, max(now, time) + self._kept)
            return
        self.entries.move_to_end(key)
        before = len(entries)
        series.insert(entries, time, value)
        if (buckets := self._buckets.get(key)) is not None:
            before += len(buckets)
            series.tally(buckets, self._width, time, value)
            self._trim(entries, buckets, expired, most)
            self.size += (len(entries) + len(buckets) - before) >> 1
            if len(entries) < FEW_ENTRIES and 2 * sum(buckets[COUNT::ROW]) == len(entries):
                self.size -= len(self._buckets.pop(key)) >> 1
            return
        if entries[0] <= expired:
            series.drop_oldest(entries, series.span(entries, expired, expired)[0])
        self.size += (len(entries) - before) >> 1
        if (size := len(entries) >> 1) > FEW_ENTRIES:
            buckets = self._buckets[key] = array("d")
            for entry in zip(entries[:size], entries[size:], strict=True):
                series.tally(buckets, self._width, *entry)
            self.size += len(buckets) >> 1

    @staticmethod
    def _trim(entries: Doubles, buckets: Doubles, expired: float, most: int) -> None:
        while buckets[LAST] <= expired or len(buckets) > MAX_BUCKETS * ROW:
            series.drop_oldest(entries, series.span(entries, -math.inf, buckets[LAST])[1])
            del buckets[:ROW]
        # Dropping many at once saves moving the rest each time.
        if (excess := (len(entries) >> 1) - most) >= FEW_ENTRIES:
            series.drop_oldest(entries, excess)

    def _drop_idle(self, after: float, until: float) -> None:
        """Let go of up to two keys for a new one, so that the table shrinks after a rush."""
        for _ in range(2):
            if len(self.entries) > FEW_KEYS:
                start, stop = series.span(next(iter(self.entries.values())), after, until)
                if start < stop:
                    return
                self.evict()

    def evict(self) -> int:
        """Drop the key that has gone longest without an entry, and return its size."""
        key, entries = self.entries.popitem(last=False)
        freed = (len(entries) + len(self._buckets.pop(key, ()))) >> 1
        self.size -= freed
        return freed

    def state(self) -> State:
        return {"entries": _packed(self.entries), "buckets": _packed(self._buckets), "texts": list(self.texts.items())}

    def restore(self, state: State) -> None:
        self.size = _unpack(state["entries"], self.entries) + _unpack(state["buckets"], self._buckets)
        self.texts = dict(state["texts"])


def _packed(table: Mapping[float, Doubles]) -> State:
    joined = array("d")
    for doubles in table.values():
        joined += doubles
    lengths = np.fromiter(map(len, table.values()), np.int32, len(table))
    return {"keys": np.fromiter(table, float, len(table)), "lengths": lengths, "joined": np.frombuffer(joined)}


def _unpack(state: State, table: dict[float, Doubles]) -> int:
    """Fill a table from what `_packed` made, and return its size in entries."""
    table.clear()
    joined, start = state["joined"], 0
    for key, length in zip(state["keys"].tolist(), state["lengths"].tolist(), strict=True):
        table[key] = array("d", joined[start : start + length].tolist())
        start += length
    return start >> 1
