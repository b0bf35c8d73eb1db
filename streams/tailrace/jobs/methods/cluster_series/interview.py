"""Gets answers about pairs: from a file, from an earlier sitting, or from the terminal."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.cluster_series.series import Series, stretch
from tailrace.offline.cobras.constraints import Constraints
from tailrace.offline.cobras.refinement import Answer, Refinement
from tailrace.offline.cobras.spaces import Space
from tailrace.offline.sequences import Floats

_WORDS = dict.fromkeys(("y", "yes", "true", "1"), True) | dict.fromkeys(("n", "no", "false", "0"), False)
_BLOCKS = " ▁▂▃▄▅▆▇█"
_WIDTH, _HEIGHT = 72, 5


class _Undone(Exception):
    pass


class Interview:
    """`pending` is the question at which the answers ran out."""

    def __init__(self, context: Context, series: Series, budget: int, file: Path | None) -> None:
        self.pending: tuple[int, int] | None = None
        self._context = context
        self._names = series.names
        self._positions = {name: position for position, name in enumerate(series.names)}
        self._budget = budget
        self._filed = [] if file is None else self._read(file)
        self._typed = self._load()
        self._start()

    def conduct(self, space: Space) -> Refinement:
        """An undo replays the answers that are left, which is quick since the space remembers its splits."""
        while True:
            try:
                found = Refinement(space, partial(self._answer, space), self._budget, np.ones(len(self._names), bool))
                break
            except _Undone:
                self._typed.pop()
                self._save()
                self._start()
        if unused := set(self.answers) - set(found.answers):
            self._context.warn(
                f"{len(unused):,} of the {len(self.answers):,} answers are about pairs that did not come up; which"
                " pairs do depends on the series, the options and --seed"
            )
        return found

    @property
    def answers(self) -> list[Answer]:
        return list(dict.fromkeys(self._filed + self._typed))

    def _start(self) -> None:
        self._asked = 0
        self._known = Constraints()
        for a, b, same in self.answers:
            if self._known.same(a, b) == (not same):
                raise JobError(
                    f"the answer about {self._names[a]!r} and {self._names[b]!r} in {self._context.checkpoint.path}"
                    " contradicts the others; mend --answers, or delete that file"
                )
            self._known.add(a, b, same)

    def _answer(self, space: Space, a: int, b: int) -> bool | None:
        self._asked += 1
        if (known := self._known.same(a, b)) is not None:
            return known
        if (same := self._ask(space, a, b) if self._context.terminal.interactive else None) is None:
            self.pending = (a, b)
            return None
        self._typed.append((a, b, same))
        self._known.add(a, b, same)
        self._save()
        return same

    def _ask(self, space: Space, a: int, b: int) -> bool | None:
        terminal, pair = self._context.terminal, space.series[[a, b]]
        terminal.say(f"Question {self._asked} of {self._budget}")
        for position, lines in zip((a, b), sketch(pair), strict=True):
            for line in (f"Series {self._names[position]}", *lines):
                terminal.say(line)
        while (reply := terminal.ask("Do these belong together? (y)es, (n)o, (u)ndo, (q)uit:")) is not None:
            reply = reply.strip().lower()
            if reply in _WORDS or reply in ("q", "quit"):
                return _WORDS.get(reply)
            if reply in ("u", "undo"):
                if self._typed:
                    raise _Undone
                terminal.say("There is no answer to undo.")
        return None

    def _read(self, file: Path) -> list[Answer]:
        table = self._context.read(file)
        answers, known = [], Constraints()
        for row, (*names, word) in enumerate(zip(table.ids("a"), table.ids("b"), table.texts("same"), strict=True)):
            # Our own CSV files put an apostrophe before a name that a spreadsheet would take for a formula.
            names = [name if name in self._positions else name.removeprefix("'") for name in names]
            for name in set(names) - self._positions.keys():
                raise table.error(row, f"there is no series {name!r}")
            if not word:
                continue
            if (same := _WORDS.get(word.strip().lower())) is None:
                raise table.error(row, f"same: expected yes or no, got {word[:30]!r}")
            a, b = sorted(self._positions[name] for name in names)
            if known.same(a, b) == (not same):
                raise table.error(row, "this answer contradicts what follows from those before it")
            known.add(a, b, same)
            answers.append((a, b, same))
        return answers

    def _load(self) -> list[Answer]:
        checkpoint = self._context.checkpoint
        try:
            return [(self._positions[a], self._positions[b], bool(same)) for a, b, same in checkpoint.load() or []]
        except (KeyError, TypeError, ValueError):
            raise JobError(f"{checkpoint.path} does not fit these series; give the same --id, or delete it") from None

    def _save(self) -> None:
        self._context.checkpoint.save([(self._names[a], self._names[b], same) for a, b, same in self._typed])


def answer_table(names: list[str], answers: list[Answer], pending: tuple[int, int] | None = None) -> pd.DataFrame:
    rows = [(a, b, "yes" if same else "no") for a, b, same in answers] + ([(*pending, "")] if pending else [])
    return pd.DataFrame([(names[a], names[b], word) for a, b, word in rows], columns=["a", "b", "same"])


def sketch(series: Floats) -> list[list[str]]:
    """Draw each series as lines of text, all on one scale."""
    per_column = -(-series.shape[1] // _WIDTH)
    columns = np.array([stretch(each, _WIDTH * per_column).reshape(_WIDTH, -1).mean(axis=1) for each in series])
    eighths = 1 + np.rint((columns - columns.min()) / (np.ptp(columns) or 1) * (8 * _HEIGHT - 1)).astype(int)
    floors = range(8 * (_HEIGHT - 1), -1, -8)
    return [
        ["│" + "".join(_BLOCKS[fill] for fill in np.clip(each - floor, 0, 8)) for floor in floors] for each in eighths
    ]
