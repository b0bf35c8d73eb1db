"""Watches the features' distributions. It needs no labels."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.core.state import State
from tailrace.learners.drift.habits import UNLIKE, Habit
from tailrace.learners.drift.histograms import BLOCK, Table, missing
from tailrace.learners.drift.references import FEWEST, MOST, RECENT, Reference, References
from tailrace.learners.drift.shifts import Shift, describe, far_out
from tailrace.learners.drift.tables import Events, Tabulator, bounded, is_muted, plain
from tailrace.learners.drift.window import Window

NOTABLE = 0.15
"""The distance from which a feature is worth naming beside another finding."""
NAMED = 3
"""How many features a report names."""


class FeatureDrift:
    """Reports once when a feature's histogram has moved away from that of its reference, which then starts anew.

    Numbers, text and missing values are all watched. A reference is 500 to 2,000 events, and stays put, so slow change
    adds up until it is reported. A feature that cycles or only rises, such as a weekday or a counter, is soon known
    for it. Its moves are then no news, unless it goes missing.

    Parameters
    ----------
    least_distance
        The effect size, as a total variation distance. Moving a normal mean by half a standard deviation gives 0.2.
    cool_down
        How many events must pass after a report, before the next.
    max_features
        How many features are watched. The first seen keep their places, unless they are absent at a report.
    muted
        Names, or patterns such as `tags.*`, of features that are not watched. It may be changed at any time.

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
        self.least_distance = least_distance
        self.cool_down = cool_down
        self.max_features = max_features
        self.muted = muted
        self._pending: list[Mapping[str, Any]] = []
        self._pending_table: tuple[list[str], Table] | None = None
        """The first pending events as a caller tabulated them, which saves doing so again."""
        self._tabulator, self._references, self._window = Tabulator(), References([]), Window()
        self._habits: dict[str, Habit] = {}
        self._applied_mutes: list[str] = []
        self._age = 0
        """For how many blocks a feature that turns up now is known to have been missing."""
        self._cooling = 0
        self._held: list[Shift] = []
        """News that waits for the cool-down to end."""
        self._reported: list[Shift] = []
        self._since_report = 0

    @property
    def watched(self) -> int:
        return len(self._tabulator.names)

    def update(self, x: Mapping[str, Any]) -> list[Shift] | None:
        """Take an event, which must not be changed afterwards. A report lists the features that moved most."""
        self._pending.append(x)
        return None if len(self._pending) < BLOCK else self._end_block()

    def update_many(
        self, rows: Events, names: Sequence[str] | None = None, table: Table | None = None
    ) -> list[tuple[int, list[Shift]]]:
        """Do as `update` does for each row. Return each report with the index of the row that raised it.

        If all rows hold just the numbers `names`, it is quicker to pass them as a `table` too, with a row for each.
        """
        columns = list(names or ())
        if table is not None and table.shape != (len(rows), len(columns)):
            raise ValueError(f"A table of shape {table.shape} cannot hold {len(rows)} rows of {len(columns)} names")
        reports, start = [], 0
        while start < len(rows):
            end = start + BLOCK - len(self._pending)
            whole = None if table is None else self._after_pending(columns, table[start:end])
            self._pending += rows[start:end]
            if len(self._pending) < BLOCK:
                self._pending_table = None if whole is None else (columns, whole.copy())
            elif report := self._end_block(columns, whole):
                reports.append((end - 1, report))
            start = end
        return reports

    def most_shifted(self) -> list[Shift]:
        """Name up to three features that have moved in the latest events, or else have just taken a far-out value.

        Just after a report, they are those of the report. Nothing changes.
        """
        if not self._window.blocks or (self._reported and self._since_report <= FEWEST):
            return self._unmuted(self._reported)
        tabulator = copy.deepcopy(self._tabulator)
        pending = [bounded(tabulator.tabulate(self._pending))] if self._pending else []
        latest = np.hstack([self._window.blocks[-1], *pending])[:, -BLOCK:]
        moved, far = [], []
        for row, distance in enumerate(self._references.distances([latest], spreads=4)):
            name, then = tabulator.names[row], self._references.each[row].blocks.ravel()
            if distance >= NOTABLE:
                moved.append(describe(name, distance, then, latest[row], tabulator.spellings(name, self._pending)))
            elif name not in tabulator.codes:
                far += far_out(name, distance, then, latest[row, -20:])
        return self._unmuted(_largest_first(self._held + moved) + far)[:NAMED]

    def _after_pending(self, names: list[str], part: Table) -> Table | None:
        """Return the pending events and this part as one table, if they came as tables of the same names."""
        if not self._pending:
            return part
        if self._pending_table is None:
            return None
        earlier_names, earlier = self._pending_table
        return (
            np.concatenate([earlier, part]) if earlier_names == names and len(earlier) == len(self._pending) else None
        )

    def _end_block(self, names: Sequence[str] = (), table: Table | None = None) -> list[Shift] | None:
        events, self._pending, self._pending_table = self._pending, [], None
        self._apply_mutes()
        tabulator = self._tabulator
        if self.watched < self.max_features:
            self._admit(set().union(*events) if table is None else names, events)
        if table is None or tabulator.codes or not set(names).issuperset(tabulator.names):
            block = tabulator.tabulate(events)
        else:
            block = tabulator.rearrange(names, table)
        self._age += 1
        self._since_report += 1
        self._cooling = max(self._cooling - BLOCK, 0)
        self._judge(bounded(block), events)
        return self._report() if self._held and not self._cooling else None

    def _apply_mutes(self) -> None:
        if (muted := sorted(self.muted)) != self._applied_mutes:
            self._applied_mutes, self._held = muted, self._unmuted(self._held)
            self._keep([row for row, name in enumerate(self._tabulator.names) if not is_muted(name, muted)])

    def _admit(self, names: Collection[str], events: Events) -> None:
        tabulator, known = self._tabulator, self.watched
        tabulator.admit(names, events, self.max_features, self.muted)
        if new := tabulator.names[known:]:
            added = [Reference(name in tabulator.codes, self._age) for name in new]
            self._references = References(self._references.each + added)
            self._window.add(len(new))

    def _keep(self, rows: list[int]) -> None:
        """Free the other features' places. What takes them may have been there all along, so it starts with no past."""
        self._tabulator.keep(rows)
        self._window.keep(rows)
        self._references = References([self._references.each[row] for row in rows])
        self._habits = {name: self._habits[name] for name in self._tabulator.names if name in self._habits}
        self._age = 0

    def _judge(self, block: Table, events: Events) -> None:
        references, window, tabulator = self._references.each, self._window, self._tabulator
        gaps, ringing = self._references.update(block)
        texts = [row for row, name in enumerate(tabulator.names) if name in tabulator.codes] if tabulator.codes else []
        leaps = window.update(block, max(gaps, default=0.0), texts, max(self.least_distance, UNLIKE))
        if not ringing and not leaps:
            return
        distances = self._references.distances(window.blocks[-RECENT:], spreads=1)
        moves = {
            row: (distances[row], references[row].blocks) for row in ringing if distances[row] >= self.least_distance
        }
        for row, leap in leaps.items():
            # A reference that has only just begun was begun for this very break.
            if row not in moves and references[row].age >= RECENT:
                moves[row] = leap, window.before(row)
        news = [shift for row, move in moves.items() for shift in self._move(row, *move, events)]
        if news:
            # Features that are on their way too belong to this report, and must not raise one of their own.
            others = [row for row, distance in enumerate(distances) if distance >= NOTABLE and row not in moves]
            beside = [
                shift for row in others for shift in self._move(row, distances[row], references[row].blocks, events)
            ]
            found = self._held + _largest_first(news) + _largest_first(beside)
            self._held = list({shift.feature: shift for shift in found}.values())[:NAMED]

    def _move(self, row: int, distance: float, then: Table, events: Events) -> list[Shift]:
        """Start a feature's reference anew, and describe its move if that is news."""
        name, now = self._tabulator.names[row], self._window.blocks[-1][row]
        habit, lately = self._habits.setdefault(name, Habit()), self._window.before(row)[:FEWEST]
        stay, text = self._references.each[row].age, name in self._tabulator.codes
        shifts = []
        if habit.move(then, lately if len(lately) else then, now, stay, text):
            shifts.append(describe(name, distance, then.ravel(), now, self._tabulator.spellings(name, events)))
        self._references.restart(row)
        return shifts

    def _report(self) -> list[Shift]:
        self._reported, self._held, self._cooling, self._since_report = self._held, [], self.cool_down, 0
        if self.watched >= self.max_features:
            self._keep([row for row, values in enumerate(self._window.blocks[-1]) if missing(values) < 1.0])
        return self._reported

    def _unmuted(self, shifts: list[Shift]) -> list[Shift]:
        return [shift for shift in shifts if not is_muted(shift.feature, self.muted)]

    def state(self) -> State:
        return {
            "pending": [{name: plain(value) for name, value in event.items()} for event in self._pending],
            "tabulator": self._tabulator.state(),
            "references": [reference.state() for reference in self._references.each],
            "window": self._window.state(),
            "habits": {name: habit.state() for name, habit in self._habits.items()},
            "muted": self._applied_mutes,
            "age": self._age,
            "cooling": self._cooling,
            "held": [list(shift) for shift in self._held],
            "reported": [list(shift) for shift in self._reported],
            "since_report": self._since_report,
        }

    def restore(self, state: State) -> None:
        if "references" not in state:
            state = _from_first_version(state)
        self._pending, self._pending_table = list(state["pending"]), None
        self._tabulator.restore(state["tabulator"])
        self._references = References([Reference.load(saved) for saved in state["references"]])
        self._window.restore(state["window"])
        self._habits = {name: Habit() for name in state["habits"]}
        for name, habit in self._habits.items():
            habit.restore(state["habits"][name])
        self._applied_mutes, self._age, self._cooling = state["muted"], state["age"], state["cooling"]
        self._held, self._reported = ([Shift(*shift) for shift in state[key]] for key in ("held", "reported"))
        self._since_report = state["since_report"]


def _largest_first(shifts: list[Shift]) -> list[Shift]:
    return sorted(shifts, key=lambda shift: -shift.distance)


def _from_first_version(state: State) -> State:
    """Version 0.1.0 kept one list of blocks for all features: the reference, and then the recent ones."""
    blocks, names, codes = state["blocks"], state["tabulator"]["names"], state["tabulator"]["codes"]
    references = [
        {
            "coded": name in codes,
            "age": len(blocks),
            "blocks": np.array([block[row] for block in blocks[:MOST]]),
            "alarm": alarm,
        }
        for row, (name, alarm) in enumerate(zip(names, state["alarms"], strict=True))
    ]
    parts = {"references": references, "window": {"blocks": blocks[-RECENT:], "novel": []}, "habits": {}}
    return state | parts | {"muted": [], "held": [], "age": len(blocks), "since_report": len(blocks)}
