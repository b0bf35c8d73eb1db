"""What follows from the ways in which a replica's processes have ended."""

import signal
import time
from collections import Counter

from tailrace.runtime.engine.processor import RecordKey
from tailrace.runtime.replica.lookout import InHand, Suspicions
from tailrace.runtime.replica.replica import RESTORE_WINDOW_SECONDS

_LONGEST_BACK_OFF = 60
_BLAME_FOR_CRASH, _BLAME_FOR_HANG, _ENOUGH_BLAME = 3, 2, 6
"""One crash can be chance, and what seems to hang may only be slow."""
_DEATHS_TO_HALT = 4
_DEATHS_TO_FIND_A_RECORD = _ENOUGH_BLAME // _BLAME_FOR_HANG
"""At most this many come before the one that settles which record is to blame."""


class Deaths:
    def __init__(self, hang: float) -> None:
        self.running = 0
        """How many there have been since the replica last worked steadily."""
        self.patience = self._hang = hang
        self._blame: Counter[RecordKey] = Counter()
        self._fatal: dict[RecordKey, str] = {}
        self._found: list[float] = []
        self._careful = self._searching = False

    @property
    def too_many(self) -> bool:
        """Whether to call it a halt. Deaths that are closing in on a record will end by themselves."""
        return self.running >= _DEATHS_TO_HALT + _DEATHS_TO_FIND_A_RECORD * self._searching

    def steady(self) -> None:
        self.running, self.patience = 0, self._hang

    def note(self, code: int, hung: bool, in_hand: InHand | None) -> str:
        """Return what happened, in words."""
        how = f"hung for {self.patience:g} s (halt.hang)" if hung else _ended(code)
        self.running += 1
        self.patience *= 2 if hung else 1
        problem = f"Its process {how}" + f", {self.running} times running" * (self.running > 1)
        self._searching = in_hand is not None
        if in_hand is None:
            return problem
        self._careful, key = True, in_hand.first
        where = f"{key[0]} partition {key[1]} offset {key[2]}"
        if in_hand.records > 1:
            return f"{problem}, with {in_hand.records:,} records in hand, the first at {where}"
        self._blame[key] += _BLAME_FOR_HANG if hung else _BLAME_FOR_CRASH
        if self._blame[key] < _ENOUGH_BLAME:
            return f"{problem}, on the record at {where}"
        self._fatal[key] = f"the process {how} on this event, and not for the first time"
        self._found.append(time.monotonic())
        self.steady()
        return f"{problem}, on the record at {where}, which becomes a dead letter"

    def back_off(self) -> float:
        return float(min(0.25 * 2 ** min(self.running, 10), _LONGEST_BACK_OFF))

    def suspicions(self) -> Suspicions:
        lately = sum(found > time.monotonic() - RESTORE_WINDOW_SECONDS for found in self._found)
        return Suspicions(self._careful and bool(self.running or lately), self._fatal, lately)


def _ended(code: int) -> str:
    return f"ended with code {code}" + (f" ({signal.strsignal(-code)})" if code < 0 else "")
