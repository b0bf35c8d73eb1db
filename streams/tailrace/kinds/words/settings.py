"""The keys of a `words` pipeline."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from tailrace.core.languages import language_named
from tailrace.core.limits import MIB
from tailrace.core.settings import Seconds
from tailrace.sdk.model import KindSettings

_SHORTEST_DAYS = {"day": 1, "week": 7, "month": 28, "year": 365}
_MOST_PERIODS_OF_GRACE = 4

TEMPLATE = """\
period: month             # day, week, month, year or a number of years, in UTC
# grace: 1h               # how long after its end a period still takes documents
# text: [title, body]     # fields to join into the text; by default just `text`
# language: german        # its function words raise no alerts, as those of English never do
# stop_words: english     # words to leave out altogether: a language or a list
# min_effect: 0.04        # raise it for fewer, larger changes
"""


class WordsSettings(KindSettings):
    changeable = frozenset(
        {
            "text",
            "grace",
            "detector",
            "series",
            "min_count",
            "min_effect",
            "false_alarms",
            "variance_factor",
            "max_alerts",
        }
    )

    period: Literal["day", "week", "month", "year"] | Annotated[StrictInt, Field(ge=1, le=1000)] = "month"
    """The span of one word space, in UTC: `day`, `week`, `month`, `year` or a number of years."""
    grace: Seconds = 3600.0
    """How long after its end a period still takes documents."""
    text: list[Annotated[str, Field(min_length=1)]] = Field(["text"], min_length=1, max_length=32)
    """The fields that are joined into a document. An event needs at least one of them."""
    language: list[str] = Field(default_factory=list, max_length=32)
    """The text's languages other than English, by name or two-letter code. Their function words raise no alerts."""
    stop_words: str | list[str] = Field(default_factory=list)
    """Words to leave out: a language or a list."""
    window: int = Field(5, ge=1, le=20)
    """How many words on each side are a word's context."""
    dimensions: int = Field(256, ge=16, le=4096)
    """The length of a word's vector."""
    detector: Literal["calibrated", "mean-shift", "valley", "variance"] = "calibrated"
    """What decides that a word has changed. The last three are the paper's rules, which flag far more."""
    series: Literal["frequency", "pointwise", "cumulative"] = "pointwise"
    """The series that the paper's rules read."""
    min_count: int = Field(10, ge=1)
    """The fewest uses in a period with which a word is tested."""
    min_effect: float = Field(0.04, ge=0, le=1)
    """The smallest effect for which `calibrated` alerts."""
    false_alarms: float = Field(0.01, ge=1e-9, le=0.5)
    """The chance of a false alert of each type in a period; for `mean-shift`, for one word and pivot."""
    variance_factor: float = Field(2.0, gt=0)
    """How many times the series' variance a step must exceed for `variance`."""
    max_alerts: int = Field(50, ge=0, le=100)
    """The most alerts of each type for one period."""
    max_words: int = Field(50_000, ge=50, le=2_000_000)
    """The size of the vocabulary. When it is full, the least used fifth is evicted."""
    max_periods: int = Field(30, ge=2, le=1000)
    """How many closed periods are kept. The oldest goes first."""
    sample_tokens: int = Field(2_000_000, ge=1000, le=100_000_000)
    """The most tokens of one period that are kept as evidence; twice as many are kept of the past."""
    excerpt_bytes: int = Field(32 * MIB, ge=0, le=1024 * MIB)
    """The most bytes of documents that are kept for excerpts and for grouping terms into stories."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the sampling of documents and the shuffles of `mean-shift`."""

    @field_validator("text", "language", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "time" in self.text or len(set(self.text)) < len(self.text):
            raise ValueError("text: name each field once, and not 'time'")
        for language in self.language:
            language_named(language, "language")
        if isinstance(self.stop_words, str):
            language_named(self.stop_words, "stop_words")
        days = 365 * self.period if isinstance(self.period, int) else _SHORTEST_DAYS[self.period]
        if self.grace > _MOST_PERIODS_OF_GRACE * days * 86_400:
            raise ValueError(f"grace: at most {_MOST_PERIODS_OF_GRACE} periods, here {_MOST_PERIODS_OF_GRACE * days}d")
        return self
