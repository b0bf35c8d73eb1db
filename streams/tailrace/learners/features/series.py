"""One key's timed values, laid out so that a million keys are small and a busy key is quick.

*Entries* are one array: the times in order, then their values. A key with many entries also has *buckets*, which sum
up a stretch of time each, so that a window is some whole buckets and the few entries at its two ends.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from typing import TypeAlias

import numpy as np

Doubles: TypeAlias = "array[float]"

TEXT = 2.0**116
"""Values from here up stand for texts. They are counted, and take no part in arithmetic."""
FIRST, LAST, COUNT, NUMBERS, SUM, SQUARES, MIN, MAX = range(8)
"""The row of a bucket. `SQUARES` are those of the distances from the bucket's mean."""
ROW = 8


def insert(entries: Doubles, time: float, value: float) -> None:
    size = len(entries) >> 1
    place = size if entries[size - 1] <= time else bisect_right(entries, time, 0, size)
    entries.insert(size + place, value)
    entries.insert(place, time)


def span(entries: Doubles, after: float, until: float) -> tuple[int, int]:
    """Return the places at which the entries with `after < time <= until` start and stop."""
    size = len(entries) >> 1
    stop = size if entries[size - 1] <= until else bisect_right(entries, until, 0, size)
    return bisect_right(entries, after, 0, stop), stop


def drop_oldest(entries: Doubles, count: int) -> None:
    size = len(entries) >> 1
    del entries[size : size + count], entries[:count]


def tally(buckets: Doubles, width: int, time: float, value: float) -> None:
    """Add an entry to its bucket, by Welford's update."""
    start = time - time % width
    row = len(buckets) - ROW
    if not (buckets and buckets[row] - buckets[row] % width == start):
        row = bisect_left(buckets[FIRST::ROW], start) * ROW
    if row == len(buckets) or buckets[row] >= start + width:
        buckets[row:row] = array("d", (time, time, 0, 0, 0, 0, math.inf, -math.inf))
    first, last, count, numbers, total, squares, low, high = buckets[row : row + ROW]
    buckets[row + COUNT] = count + 1
    if not first <= time <= last:
        buckets[row + (LAST if time > last else FIRST)] = time
    if value < TEXT:
        buckets[row + NUMBERS] = numbers + 1
        buckets[row + SUM] = total + value
        if numbers:
            buckets[row + SQUARES] = squares + (value - total / numbers) ** 2 * numbers / (numbers + 1)
        if value < low:
            buckets[row + MIN] = value
        if value > high:
            buckets[row + MAX] = value


def within(buckets: Doubles, after: float, until: float) -> Doubles:
    """Return the buckets that lie wholly in a window."""
    stop = len(buckets) if buckets[LAST - ROW] <= until else bisect_right(buckets[LAST::ROW], until) * ROW
    return buckets[bisect_right(buckets[FIRST::ROW], after) * ROW : stop]


def outside(entries: Doubles, start: int, stop: int, whole: Doubles) -> Doubles:
    """Return the values of a span that none of these buckets covers."""
    size = len(entries) >> 1
    values = entries[size + start : size + bisect_left(entries, whole[FIRST], start, stop)]
    if entries[stop - 1] > whole[LAST - ROW]:
        values += entries[size + bisect_right(entries, whole[LAST - ROW], start, stop) : size + stop]
    return values


def distinct(values: Doubles) -> int:
    if len(values) < 64:
        return len(set(values))
    ordered = np.sort(np.frombuffer(values))
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def squares_around(mean: float, whole: Doubles, numbers: Doubles) -> float:
    """Sum the squared distances from a mean, without the cancellation that a sum of plain squares suffers."""
    parts = zip(whole[NUMBERS::ROW], whole[SUM::ROW], whole[SQUARES::ROW], strict=True)
    in_buckets = math.fsum([squares + count * (total / count - mean) ** 2 for count, total, squares in parts if count])
    return in_buckets + math.dist(numbers, [mean] * len(numbers)) ** 2
