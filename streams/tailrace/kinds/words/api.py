"""What a `words` pipeline publishes, and the questions that it answers."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.core.settings import NOT_BLANK
from tailrace.sdk.routes import Answer, Params, Route

_Word = Annotated[str, Field(min_length=1, max_length=256)]
_Period = Annotated[str, Field(min_length=1, max_length=32, coerce_numbers_to_str=True)]


class RankedWord(Answer):
    word: str
    score: float
    """What changes are ranked by. For the calibrated detector, roughly a z-score of the effect."""
    count: int
    """Its uses in the period."""


class PeriodClosed(Answer):
    period: str
    changes: list[RankedWord]
    """The top 100, by falling score."""


class Excerpt(Answer):
    id: str | None
    """The document's `id`, if it had one."""
    text: str
    """A short document, or a sentence of a long one, exactly as it was written."""
    plain: str
    """The text on one line, without HTML tags and entities, and with an ellipsis where its sentence is clipped."""
    time: str
    period: str


class EmergingParams(Params):
    period: _Period | None = None
    """By default all."""
    sort: Literal["time", "score"] = "time"
    """The newest first, or the highest score."""
    n: int = Field(50, ge=1, le=500)


class Story(Answer):
    term: str
    """The most telling of `terms`, and the subject of the alert."""
    terms: list[str]
    period: str
    time: str
    """That of the document which raised the alert."""
    count: int
    """Independent documents at the story's height so far, in one period or two."""
    expected: float
    score: float
    """Minus the decimal logarithm of the chance of so many, with weak evidence counted at a third."""
    examples: list[Excerpt]


class Emerging(Answer):
    stories: list[Story]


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
    """Contexts that became more common. Like the next three, given for the top 25 and for every alert."""
    lost: list[str]
    example: str
    """A use in the new way."""
    examples: list[Excerpt]
    """For an alert, one from before the period and two from within it."""
    story: str | None
    """If it has changed, the term under which that is told: itself, or one that changed in the same documents."""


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
    since: _Period | None = None
    """An earlier period, against which neighbours are `new`."""


class Neighbour(Answer):
    word: str
    similarity: float
    new: bool
    """Whether it has come closer since that period, beyond chance."""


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
    changed: bool
    """Whether the detector flagged it, once the period has closed."""


class Series(Answer):
    word: str
    series: list[SeriesPoint]


class ContextsParams(SeriesParams):
    period: _Period | None = None
    """A period's name, or `open`. By default the last period in which the word was used."""


class Contexts(Answer):
    word: str
    period: str
    gained: list[str]
    """Contexts that are more common than before the period. It is empty if none is beyond chance."""
    lost: list[str]
    before: list[Excerpt]
    after: list[Excerpt]
    """From within the period."""


class EraseParams(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH, pattern=r"\S"), NOT_BLANK]


ROUTES = (
    Route("GET", "/emerging", "emerging", EmergingParams, Emerging, "The stories that have emerged"),
    Route("GET", "/changes", "changes", ChangesParams, Changes, "The words whose use changed most in a period"),
    Route("GET", "/neighbours", "neighbours", NeighboursParams, Neighbours, "The words used most like a word"),
    Route("GET", "/series", "series", SeriesParams, Series, "A word's frequency and stability, period by period"),
    Route(
        "GET", "/contexts", "contexts", ContextsParams, Contexts, "The contexts a word gained and lost, with excerpts"
    ),
    Route("DELETE", "/documents/{id}", "erase", EraseParams, None, "Erase a document's text and excerpts", erases=True),
)
