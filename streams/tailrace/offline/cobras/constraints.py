"""What follows from answers about pairs."""

from collections import defaultdict

from scipy.cluster.hierarchy import DisjointSet


class Constraints:
    """Being the same is transitive, and what differs from one series differs from all that are the same as it.

    >>> known = Constraints()
    >>> known.add(0, 1, True), known.add(1, 2, False)
    (None, None)
    >>> known.same(0, 2), known.same(0, 3)
    (False, None)
    """

    def __init__(self) -> None:
        self._linked = DisjointSet()
        self._apart: dict[int, set[int]] = defaultdict(set)

    def group(self, series: int) -> int:
        return int(self._linked[series]) if series in self._linked else series

    def same(self, a: int, b: int) -> bool | None:
        a, b = self.group(a), self.group(b)
        if a == b:
            return True
        return False if any(self.group(other) == b for other in self._apart[a]) else None

    def add(self, a: int, b: int, same: bool) -> None:
        a, b = self.group(a), self.group(b)
        if same:
            self._linked.add(a)
            self._linked.add(b)
            self._linked.merge(a, b)
            self._apart[self.group(a)] = self._apart[a] | self._apart[b]
        else:
            self._apart[a].add(b)
            self._apart[b].add(a)
