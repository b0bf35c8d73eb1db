"""What the stream has shown of its own shape: each feature's type, and the classes."""

import itertools
import reprlib
from collections.abc import Iterable, Sequence

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import wrong_type
from tailrace.kinds.predict.events import Features, Target, as_number, category
from tailrace.learners.plain import Plain

NUMBER, TEXT = "a number", "text"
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
        self.forgotten = 0
        # The names and types of the last event that passed, so that most events are checked by one comparison.
        self._last_shape: list[object] = []

    def check(self, x: Features) -> tuple[Features, dict[str, str] | None]:
        """Raise `InvalidEvent` for a changed type. Return the features in their types, and what is for `pin`."""
        shape = [*x, *map(type, x.values())]
        if shape == self._last_shape:
            return x, None
        new, numbers = {}, {}
        for name, value in x.items():
            found, pinned = _TYPE_NAMES[type(value)], self.pinned.get(name)
            if pinned is None or (name in self.on_trial and found in (NUMBER, TEXT)):
                new[name] = found
            elif (pinned, found) == (NUMBER, TEXT) and (number := as_number(value)) is not None:
                numbers[name] = number
            elif pinned != found:
                raise wrong_type(value, name, f"{pinned}, as in earlier events (`types` can change that)")
        if not (new or numbers):
            self._last_shape = shape
        return x | numbers if numbers else x, new

    def pin(self, x: Features, new: dict[str, str], most: int) -> None:
        for name, found in new.items():
            events = self.on_trial.pop(name, 0) + 1
            if found == TEXT and events < TRIAL and (x[name].lower() in _GAPS or as_number(x[name]) is not None):
                self.on_trial[name] = events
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
        self._last_shape = []

    def are_numbers(self, names: Iterable[str]) -> bool:
        return all(self.pinned.get(name) == NUMBER for name in names)


class Classes(Plain):
    """Numbers the classes as they appear. Each is published as it was first written."""

    def __init__(self) -> None:
        self.indices: dict[str, int] = {}
        self.values: list[Target] = []

    def check(self, target: Target, field: str, most: int, why: str) -> None:
        if len(self.values) >= most and category(target) not in self.indices:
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
        index = self.indices.setdefault(category(target), len(self.values))
        if index == len(self.values):
            self.values.append(target)
        return index
