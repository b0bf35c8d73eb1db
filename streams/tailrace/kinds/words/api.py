"""What a `words` pipeline publishes, and the questions that it answers."""

from typing import Annotated

from pydantic import Field

from tailrace.sdk.routes import Answer, Params, Route

_Word = Annotated[str, Field(min_length=1, max_length=256)]
_Period = Annotated[str, Field(min_length=1, max_length=32, coerce_numbers_to_str=True)]


class RankedWord(Answer):
    word: str
    score: float
    """What changes are ranked by. For the calibrated detector, how surprising the effect is, as a z-score."""
    count: int
    """Its uses in the period."""


class PeriodClosed(Answer):
    period: str
    changes: list[RankedWord]
    """The top 100, by falling score."""


class ChangesParams(Params):
    period: _Period | None = None
    """A period's name, or `open`. By default the last closed period."""
    n: int = Field(100, ge=1, le=100)


class WordChange(RankedWord):
    effect: float
    """For the calibrated detector, 0 for the same contexts and 1 for none in common; else the step in the series."""
    alert: bool
    """Whether it raised an alert or, in an open period, would as things stand."""
    gained: list[str]
    """Contexts that became more common. Like the next two, given for the top 25 and for every alert."""
    lost: list[str]
    example: str
    """A use in the new way."""


class Changes(Answer):
    period: str
    provisional: bool
    """Whether the period is still open."""
    documents: int
    tested: int
    """How many words were frequent enough, both in this period and before it."""
    changes: list[WordChange]
    periods: list[str]
    """All that can be asked for, oldest first."""


class SeriesParams(Params):
    word: _Word


class NeighboursParams(SeriesParams):
    period: _Period | None = None
    """A period's name, or `open`. By default the last period that has a vector for the word."""
    n: int = Field(10, ge=1, le=100)


class Neighbour(Answer):
    word: str
    similarity: float


class Neighbours(Answer):
    word: str
    period: str
    provisional: bool
    count: int
    neighbours: list[Neighbour]


class SeriesPoint(Answer):
    """A measure is null where the word was too rare for it."""

    period: str
    provisional: bool
    count: int
    frequency: float | None
    """The logarithm of the word's share of the period's tokens."""
    pointwise: float | None
    """The cosine with its vector in the last period that had one."""
    cumulative: float | None
    """The cosine with the sum of its earlier vectors."""
    score: float | None
    """The detector's score, once the period has closed."""
    effect: float | None


class Series(Answer):
    word: str
    series: list[SeriesPoint]


ROUTES = (
    Route("GET", "/changes", "changes", ChangesParams, Changes, "The words whose use changed most in a period"),
    Route("GET", "/neighbours", "neighbours", NeighboursParams, Neighbours, "The words used most like a word"),
    Route("GET", "/series", "series", SeriesParams, Series, "A word's frequency and stability, period by period"),
)
