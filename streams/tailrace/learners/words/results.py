"""What the learner reports."""

import msgspec


class Change(msgspec.Struct, frozen=True):
    """How a word's use in one period differs from its use before."""

    word: str
    score: float
    """What changes are ranked by. For the calibrated detector, how surprising `effect` is, as a z-score."""
    count: int
    effect: float
    """For the calibrated detector, 0 for the same contexts and 1 for none in common; else the step in the series."""
    alert: bool
    before: float | None
    """The word's last value of `after`, if it has one."""
    after: float
    """The effect, or for the paper's rules the value of the series."""
    gained: list[str]
    lost: list[str]
    example: str


class Report(msgspec.Struct, frozen=True):
    """A period's largest changes, by falling score."""

    period: str
    provisional: bool
    documents: int
    tested: int
    changes: list[Change]


class Neighbour(msgspec.Struct, frozen=True):
    word: str
    similarity: float


class Neighbourhood(msgspec.Struct, frozen=True):
    word: str
    period: str
    provisional: bool
    count: int
    neighbours: list[Neighbour]


class Point(msgspec.Struct, frozen=True):
    """A word in one period. A measure is None where the word was too rare for it."""

    period: str
    provisional: bool
    count: int
    frequency: float | None = None
    pointwise: float | None = None
    cumulative: float | None = None
    score: float | None = None
    effect: float | None = None
