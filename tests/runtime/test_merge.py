import random

from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.records import Record
from tailrace.runtime.replica.merge import Merge


class UnevenReader:
    """Hands over a few records of one partition at a time, as fetches do."""

    def __init__(self, timestamps, chance, size=1):
        self.logs = {("t", number): stamps for number, stamps in enumerate(timestamps)}
        self.positions = dict.fromkeys(self.logs, 0)
        self.paused, self.chance, self.value = set(), chance, b"x" * size

    def poll(self, _timeout):
        unread = [each for each in self.logs if not self.at_end(each) and each not in self.paused]
        if not unread:
            return []
        partition = self.choose(unread)
        start = self.positions[partition]
        stamps = self.logs[partition][start : start + self.chance.randint(1, 4)]
        self.positions[partition] += len(stamps)
        return [Record(*partition, offset, stamp, None, self.value) for offset, stamp in enumerate(stamps, start)]

    def choose(self, unread):
        return self.chance.choice(unread)

    def at_end(self, partition):
        return self.positions[partition] == len(self.logs[partition])

    def pause(self, partition, paused):
        (self.paused.add if paused else self.paused.discard)(partition)


def oldest_head_first(timestamps):
    positions, order = [0] * len(timestamps), []
    while heads := [
        (log[at], n, at) for n, (log, at) in enumerate(zip(timestamps, positions, strict=True)) if log[at:]
    ]:
        order.append(min(heads)[1:])
        positions[order[-1][0]] += 1
    return order


@given(st.lists(st.lists(st.integers(0, 9), max_size=15), min_size=1, max_size=4), st.randoms())
def test_the_order_depends_neither_on_arrival_nor_on_batches_nor_on_restarts(timestamps, chance):
    merge, order = Merge(UnevenReader(timestamps, chance)), []
    while not merge.drained():
        order += [(each.partition, each.offset) for each in merge.take(chance.randint(1, 5), 100, 0)]
        if order and len(order) % 7 == 0 and order[-1] != getattr(merge, "began_after", None):
            reader = UnevenReader(timestamps, chance)
            reader.positions = merge.offsets()
            merge = Merge(reader)
            merge.began_after = order[-1]
    assert order == oldest_head_first(timestamps)


def test_a_partition_far_ahead_in_time_is_paused_rather_than_buffered():
    class LatestFirst(UnevenReader):
        def choose(self, unread):
            return unread[-1]

    reader = LatestFirst([[0] * 500, [1] * 500], random.Random(0), size=1 << 20)
    merge = Merge(reader)
    while merge.offsets()["t", 0] < 500:
        merge.take(10, 4 << 20, 0)
    assert reader.positions["t", 1] < 50
