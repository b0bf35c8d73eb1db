"""What the learner reports."""

import msgspec


class Excerpt(msgspec.Struct, frozen=True):
    """A short document, or a sentence of a long one, exactly as it was written."""

    id: str | None
    text: str
    time: int
    """In Unix milliseconds."""
    period: str
    clipped: tuple[bool, bool] = (False, False)
    """Whether its sentence goes on before it, and after it."""


class Story(msgspec.Struct, frozen=True):
    """Terms that surge in the same documents."""

    term: str
    """The most telling of `terms`."""
    terms: list[str]
    period: str
    time: int
    """That of the document which raised it, in Unix milliseconds."""
    count: int
    """Independent documents, in the period or in the last two."""
    expected: float
    score: float
    """Minus the decimal logarithm of the chance of so many, with weak evidence counted at a third."""
    examples: list[Excerpt]


class Contexts(msgspec.Struct, frozen=True):
    """How a term's use in one period differs from its use before, beyond chance."""

    word: str
    period: str
    gained: list[str]
    lost: list[str]
    before: list[Excerpt]
    after: list[Excerpt]


class Change(msgspec.Struct, frozen=True):
    """How a word's use in one period differs from its use before."""

    word: str
    score: float
    """What changes are ranked by. For the calibrated detector, roughly a z-score of `effect`."""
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
    examples: list[Excerpt] = []
    """From before the period, and then from within it."""
    story: str | None = None
    """If the word has changed, the term under which that is told: itself, or one that changed in the same documents."""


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
    new: bool = False
    """Whether it has come closer, beyond chance, since the period that was named."""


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
    changed: bool = False
