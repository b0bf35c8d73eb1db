"""What the stream has shown of its own shape: each feature's type, and the classes."""

import itertools
import reprlib
from collections.abc import Collection, Iterable, Sequence

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import wrong_type
from tailrace.kinds.predict.events import Features, Target, as_number, category
from tailrace.kinds.predict.spellings import all_composed, composed
from tailrace.learners.plain import Plain

NUMBER, TEXT = "a number", "text"
SPELLED = "a number in text"
"""A feature that comes as text such as "1.5". Much other text makes it a category, and a real number a `NUMBER`."""
_STRAY_COST = 20
"""So many numbers excuse one other text, such as "unknown", which is then a missing value."""
TRIAL = 100
"""For so many events, text that has always looked like a number, or like a gap, gives way to a real number."""
_TYPE_NAMES = {int: NUMBER, float: NUMBER, bool: "a boolean", str: TEXT}
_GAPS = frozenset({"", "-", "?", "na", "n/a", "nan", "none", "null"})
_USUALLY_POSITIVE = ("true", "1", "yes")


class FeatureTypes(Plain):
    """A feature keeps the type of its first value."""

    def __init__(self) -> None:
        self.pinned: dict[str, str] = {}
        self.on_trial: dict[str, int] = {}
        self.credit: dict[str, int] = {}
        """For each `SPELLED` feature: its numbers, up to `TRIAL`, less the cost of its stray texts."""
        self.forgotten = 0
        self.composes = True
        """False for a model that an earlier version taught decomposed text, which it would not know again."""
        # The names and types of the last event that passed, so that most events are checked by one comparison.
        self._last_shape: list[object] = []

    def spelled(self, x: Features) -> Features:
        return all_composed(x) if self.composes else x

    def check(self, x: Features, numeric: Collection[str] = ()) -> tuple[Features, dict[str, str] | None]:
        """Raise `InvalidEvent` for a changed type. Return the features in their types, and what is for `pin`.

        `numeric` names the texts that may make a new feature a number.
        """
        x = self.spelled(x)
        shape = [*x, *map(type, x.values())]
        if shape == self._last_shape:
            return x, None
        new, numbers = {}, dict[str, float | None]()
        for name, value in x.items():
            found, pinned = _TYPE_NAMES[type(value)], self.pinned.get(name)
            if pinned is None or (name in self.on_trial and found in (NUMBER, TEXT)):
                new[name] = found
                if name in numeric:
                    new[name], numbers[name] = SPELLED, as_number(value)
            elif pinned == SPELLED and found in (NUMBER, TEXT):
                number, credit = as_number(value) if found == TEXT else None, self.credit.get(name, 0)
                if found == TEXT and number is None and value.lower() in _GAPS:
                    numbers[name] = None
                elif found == TEXT and (number is not None or credit >= _STRAY_COST):
                    numbers[name] = number
                    new |= {name: SPELLED} if number is None or credit < TRIAL else {}
                else:
                    new[name] = found
            elif (pinned, found) == (NUMBER, TEXT) and (number := as_number(value)) is not None:
                numbers[name] = number
            elif pinned != found:
                raise wrong_type(value, name, f"{pinned}, as in earlier events (`types` can change that)")
        if not (new or numbers):
            self._last_shape = shape
        if numbers:
            x = {name: value for name, value in (x | numbers).items() if value is not None}
        return x, new

    def pin(self, x: Features, new: dict[str, str], most: int) -> None:
        for name, found in new.items():
            events = self.on_trial.pop(name, 0) + 1
            if found == TEXT and events < TRIAL and (x[name].lower() in _GAPS or as_number(x[name]) is not None):
                self.on_trial[name] = events
            credit = self.credit.pop(name, 0)
            if found == SPELLED:
                self.credit[name] = credit + (1 if name in x else -_STRAY_COST)
        self.pinned |= new
        if len(self.pinned) > most:
            # Forgetting a tenth at a time keeps it rare.
            excess = len(self.pinned) - most + most // 10
            self.unpin(list(itertools.islice(self.pinned, excess)))
            self.forgotten += excess

    def unpin(self, names: Iterable[str]) -> None:
        for name in names:
            self.pinned.pop(name, None)
            self.on_trial.pop(name, None)
            self.credit.pop(name, None)
        self._last_shape = []

    def are_numbers(self, names: Iterable[str]) -> bool:
        return all(self.pinned.get(name) == NUMBER for name in names)


class Classes(Plain):
    """Numbers the classes as they appear. Each is published as it was first written."""

    def __init__(self) -> None:
        self.indices: dict[str, int] = {}
        self.values: list[Target] = []

    def name(self, target: Target) -> str:
        """Of the Unicode spellings of a class, the first stands for all."""
        if (name := category(target)) in self.indices or name.isascii():
            return name
        return next((known for known in self.indices if composed(known) == composed(name)), name)

    def check(self, target: Target, field: str, most: int, why: str) -> None:
        if len(self.values) >= most and self.name(target) not in self.indices:
            raise InvalidEvent(field, f"{reprlib.repr(target)} would be class number {len(self.values) + 1}, but {why}")

    def introduce(self, name: str) -> None:
        """Add a class that is known only as text, as the number or boolean that it spells."""
        spelled = category(name)
        whole = spelled.removeprefix("-").isdecimal() and len(spelled) < 16 and str(int(spelled)) == spelled
        self.index(int(spelled) if whole else {"true": True, "false": False}.get(spelled, name))

    def usually_positive(self, tallies: Sequence[int]) -> int:
        """Of two classes, return the index of the one that is true, 1 or yes, or else of the rarer."""
        for name, index in self.indices.items():
            if name.lower() in _USUALLY_POSITIVE:
                return index
        return int(len(tallies) < 2 or tallies[1] <= tallies[0])

    def index(self, target: Target) -> int:
        index = self.indices.setdefault(self.name(target), len(self.values))
        if index == len(self.values):
            self.values.append(target)
        return index
