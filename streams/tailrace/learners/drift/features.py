"""Watches the features' distributions. It needs no labels."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.core.state import State
from tailrace.learners.drift.alarm import Alarm
from tailrace.learners.drift.histograms import Table, Tabulator, distance, run_lengths, shares
from tailrace.learners.drift.shifts import Shift, describe, far_out

BLOCK = 100
RECENT, FEWEST, MOST = 3, 5, 20
"""In blocks: the stretch that is judged, and the shortest and longest reference."""
LARGEST_SCORE = 5.0
"""No single block can ring the alarm, however odd it is."""
NOTABLE = 0.15
"""The distance from which a feature is worth naming beside another finding."""


class _Reference:
    """What each feature looked like, and how far from that a block usually strays."""

    def __init__(self, blocks: list[Table], tabulator: Tabulator) -> None:
        self.table = np.hstack(blocks)
        self.edges = tabulator.edges(self.table)
        each = np.array([shares(block, self.edges) for block in blocks])
        self.shares = each.mean(axis=0)
        # Each block is measured against the others alone, as a new block will be.
        strays = distance(each, self.shares) * len(blocks) / (len(blocks) - 1)
        self.usual = strays.mean(axis=0)
        # A few blocks say little of the spread. It is at least that of chance, which is more if values come in runs.
        by_chance = 0.03 * np.minimum(run_lengths(self.table, self.edges) ** 0.4, 4.0)
        self.spread = np.maximum(strays.std(axis=0, ddof=1), by_chance)


class FeatureDrift:
    """Reports once when a feature's histogram has moved away from that of a reference, which then starts anew.

    Numbers, text and missing values are all watched. The reference is the first 500 to 2,000 events, so slow change
    adds up until it is reported. A feature that always wandered, such as an hour or a counter, has to move further.

    Parameters
    ----------
    least_distance
        The effect size, as a total variation distance. Moving a normal mean by half a standard deviation gives 0.2.
    cool_down
        How many events must pass after a report, before the next.
    max_features
        How many features are watched. The first seen keep their places until the next report.

    Examples
    --------
    >>> watch = FeatureDrift()
    >>> events = [{"load": index % 7, "site": "north"} for index in range(1000)]
    >>> events += [{"load": index % 7} for index in range(1000)]
    >>> [shifts[0].description for event in events if (shifts := watch.update(event))]
    ['site is missing from 100% of events, against 0% before']
    """

    def __init__(
        self, least_distance: float = 0.2, cool_down: int = 500, max_features: int = 200, muted: Collection[str] = ()
    ) -> None:
        self.muted = muted
        self.least_distance = least_distance
        self.cool_down = cool_down
        self.max_features = max_features
        self._pending: list[Mapping[str, Any]] = []
        self._cooling = 0
        self._reported: list[Shift] = []
        self._start_over()

    def _start_over(self) -> None:
        self._tabulator = Tabulator(self.max_features)
        self._blocks: list[Table] = []
        self._alarms: list[Alarm] = []
        self._reference: _Reference | None = None

    @property
    def watched(self) -> int:
        return len(self._tabulator.names)

    def update(self, x: Mapping[str, Any]) -> list[Shift] | None:
        """Take an event, which must not be changed afterwards. A report lists the features that moved most."""
        self._pending.append(x)
        if len(self._pending) < BLOCK:
            return None
        block, self._pending = self._tabulator.tabulate(self._pending, self.muted), []
        self._cooling = max(self._cooling - BLOCK, 0)
        report = self._judge(block)
        if report:
            self._reported, self._cooling = report, self.cool_down
            self._start_over()
        return report

    def update_many(
        self, rows: Sequence[Mapping[str, Any]], names: Sequence[str] | None = None, table: Table | None = None
    ) -> list[tuple[int, list[Shift]]]:
        """Do as `update` does for each row. Return each report with the index of the row that raised it."""
        return [(index, shifts) for index, row in enumerate(rows) if (shifts := self.update(row))]

    def most_shifted(self) -> list[Shift]:
        """Name up to three features that have moved in the latest events, or else have just taken a far-out value.

        Just after a report, they are those of the report. Nothing changes.
        """
        if len(self._blocks) <= FEWEST:
            return self._reported
        reference, tabulator = self._fitted(), copy.deepcopy(self._tabulator)
        pending = [tabulator.tabulate(self._pending, self.muted)[: self.watched]] if self._pending else []
        latest = np.hstack([self._blocks[-1], *pending])[:, -BLOCK:]
        distances = distance(shares(latest, reference.edges), reference.shares)
        unusual = distances >= np.maximum(reference.usual + 4 * reference.spread, NOTABLE)
        moved = [index for index in _largest_first(distances.tolist()) if unusual[index]]
        shifts = self._describe(moved, distances.tolist(), latest, tabulator)
        for index, name in enumerate(self._tabulator.names):
            if len(shifts) < 3 and not unusual[index] and name not in tabulator.codes:
                shifts += far_out(name, float(distances[index]), reference.table[index], latest[index, -20:])
        return shifts

    def _judge(self, block: Table) -> list[Shift] | None:
        size = self._reference_size()
        self._keep(block)
        if size != self._reference_size():
            self._reference = None
        if len(self._blocks) <= FEWEST:
            return None
        reference = self._fitted()
        scores = (distance(shares(block, reference.edges), reference.shares) - reference.usual) / reference.spread
        ringing = [
            alarm.update(min(score, LARGEST_SCORE)) for alarm, score in zip(self._alarms, scores.tolist(), strict=True)
        ]
        if self._cooling or not any(ringing):
            return None
        distances = self._distances()
        order = _largest_first(distances)
        moved = [index for index in order if ringing[index] and distances[index] >= self.least_distance]
        others = [index for index in order if index not in moved and distances[index] >= NOTABLE]
        return self._describe(moved + others, distances, block, self._tabulator) if moved else None

    def _keep(self, block: Table) -> None:
        if added := len(block) - len(self._alarms):
            self._alarms += [Alarm() for _ in range(added)]
            self._blocks = [np.vstack([earlier, np.full((added, BLOCK), np.nan)]) for earlier in self._blocks]
            self._reference = None
        self._blocks.append(block)
        del self._blocks[MOST : max(len(self._blocks) - RECENT, MOST)]

    def _reference_size(self) -> int:
        """The reference doubles twice, taking in only blocks that have been judged."""
        return next((size for size in (MOST, MOST // 2) if len(self._blocks) >= size + RECENT), FEWEST)

    def _fitted(self) -> _Reference:
        if self._reference is None:
            self._reference = _Reference(self._blocks[: self._reference_size()], self._tabulator)
        return self._reference

    def _distances(self) -> list[float]:
        """Measure the recent blocks, leaving out each feature that strays no more than it always did."""
        reference = self._fitted()
        each = np.array([shares(block, reference.edges) for block in self._blocks[-RECENT:]])
        unusual = distance(each, reference.shares).mean(axis=0) > reference.usual + reference.spread
        distances: list[float] = (distance(each.mean(axis=0), reference.shares) * unusual).tolist()
        return distances

    def _describe(self, indices: list[int], distances: list[float], now: Table, tabulator: Tabulator) -> list[Shift]:
        names, codes, then = tabulator.names, tabulator.codes, self._fitted().table
        return [describe(names[i], distances[i], then[i], now[i], codes.get(names[i])) for i in indices[:3]]

    def state(self) -> State:
        return {
            "pending": self._pending,
            "cooling": self._cooling,
            "reported": [list(shift) for shift in self._reported],
            "tabulator": self._tabulator.state(),
            "blocks": self._blocks,
            "alarms": [alarm.saved() for alarm in self._alarms],
        }

    def restore(self, state: State) -> None:
        self._start_over()
        self._pending, self._cooling, self._blocks = state["pending"], state["cooling"], state["blocks"]
        self._reported = [Shift(*shift) for shift in state["reported"]]
        self._tabulator.restore(state["tabulator"])
        self._alarms = [Alarm.load(saved) for saved in state["alarms"]]


def _largest_first(distances: list[float]) -> list[int]:
    return sorted(range(len(distances)), key=lambda index: -distances[index])
