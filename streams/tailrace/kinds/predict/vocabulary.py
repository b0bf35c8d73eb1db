"""What the stream has shown of its own shape: each feature's type, and the classes."""

import itertools
import reprlib

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import wrong_type
from tailrace.kinds.predict.events import Features, Target, category
from tailrace.learners.plain import Plain

TEXT = "text"
_TYPE_NAMES = {int: "a number", float: "a number", bool: "a boolean", str: TEXT}


class FeatureTypes(Plain):
    """A feature keeps the type of its first value."""

    def __init__(self) -> None:
        self.pinned: dict[str, str] = {}
        self.forgotten = 0
        # The names and types of the last event that passed, so that most events are checked by one comparison.
        self._last_shape: list[object] = []

    def check(self, x: Features) -> dict[str, str] | None:
        """Raise `InvalidEvent` for a changed type. Return the types of any features that are new."""
        shape = [*x, *map(type, x.values())]
        if shape == self._last_shape:
            return None
        new = {}
        for name, value in x.items():
            found, pinned = _TYPE_NAMES[type(value)], self.pinned.get(name)
            if pinned is None:
                new[name] = found
            elif pinned != found:
                raise wrong_type(value, name, f"{pinned}, as in earlier events")
        if not new:
            self._last_shape = shape
        return new

    def pin(self, new: dict[str, str], most: int) -> None:
        self.pinned |= new
        if len(self.pinned) > most:
            # Forgetting a tenth at a time keeps it rare.
            excess = len(self.pinned) - most + most // 10
            self.pinned = dict(itertools.islice(self.pinned.items(), excess, None))
            self.forgotten += excess
            self._last_shape = []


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

    def index(self, target: Target) -> int:
        index = self.indices.setdefault(category(target), len(self.values))
        if index == len(self.values):
            self.values.append(target)
        return index
