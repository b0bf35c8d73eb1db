"""One key's timed values, laid out so that a million keys are small and a busy key is quick.

*Entries* are one array: the times in order, then their values. A key with many entries also has *buckets*, which sum
up a stretch of time each, so that a window is some whole buckets and the few entries at its two ends.
"""

import math
from array import array
from bisect import bisect_left, bisect_right
from typing import TypeAlias

Doubles: TypeAlias = "array[float]"

TEXT = 2.0**116
"""Values from here up stand for texts. They are counted, and take no part in arithmetic."""
FIRST, LAST, COUNT, NUMBERS, SUM, SQUARES, MIN, MAX = range(8)
"""The row of a bucket. `SQUARES` are those of the distances from the bucket's mean."""
ROW = 8


def insert(entries: Doubles, time: float, value: float) -> None:
    size = len(entries) >> 1
    place = bisect_right(entries, time, 0, size)
    entries.insert(size + place, value)
    entries.insert(place, time)


def span(entries: Doubles, after: float, until: float) -> tuple[int, int]:
    """Return the places at which the entries with `after < time <= until` start and stop."""
    stop = bisect_right(entries, until, 0, len(entries) >> 1)
    return bisect_right(entries, after, 0, stop), stop


def drop_oldest(entries: Doubles, count: int) -> None:
    size = len(entries) >> 1
    del entries[size : size + count], entries[:count]


def tally(buckets: Doubles, width: int, time: float, value: float) -> None:
    """Add an entry to its bucket, by Welford's update."""
    start = time - time % width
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


def cover(entries: Doubles, buckets: Doubles, after: float, until: float) -> tuple[Doubles, Doubles]:
    """Return the buckets that lie wholly in a window, and the values in the rest of it."""
    size, (start, stop) = len(entries) >> 1, span(entries, after, until)
    whole = buckets[bisect_right(buckets[FIRST::ROW], after) * ROW : bisect_right(buckets[LAST::ROW], until) * ROW]
    if not whole:
        return whole, entries[size + start : size + stop]
    before, behind = bisect_left(entries, whole[FIRST], 0, size), bisect_right(entries, whole[LAST - ROW], 0, size)
    return whole, entries[size + start : size + before] + entries[size + behind : size + stop]


def squares_around(mean: float, whole: Doubles, numbers: Doubles) -> float:
    """Sum the squared distances from a mean, without the cancellation that a sum of plain squares suffers."""
    parts = zip(whole[NUMBERS::ROW], whole[SUM::ROW], whole[SQUARES::ROW], strict=True)
    in_buckets = math.fsum([squares + count * (total / count - mean) ** 2 for count, total, squares in parts if count])
    return in_buckets + math.dist(numbers, [mean] * len(numbers)) ** 2
