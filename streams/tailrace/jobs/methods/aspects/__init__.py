"""`tailrace job aspects`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import DocumentOptions


class Options(DocumentOptions):
    """Tag short texts with aspects, and a sentiment for each, from seed words and no labels.

    INPUT has a row for each sentence or short review. Time and memory grow in step with the number of words. There may
    be 2 to 50 aspects.
    """

    seeds: Path
    """A table with the columns aspect, word and perhaps polarity. A row with a polarity (positive, negative or
    neutral) is a sentiment word, for its aspect or, without one, for all. An aspect's name is a seed too."""
    labels: str | None = None
    """A column with lists of the right aspects, such as food or food:positive, to score against."""
    otherwise: str | None = None
    """The aspect of a text for which none is found."""
    threshold: float = Field(0.13, gt=0, le=1)
    """The share of a text that makes it have an aspect."""
    terms: int = Field(200, ge=0, le=100_000)
    """How many words are used beside the seeds."""
    extend: int = Field(0, ge=0, le=20)
    """Add so many similar words for each seed. It needs a large corpus."""
    prior: float = Field(1.0, ge=0)
    """How firmly a seed is held to its aspect."""
    alpha: float = Field(1.0, gt=0)
    """The penalty on words' weights."""
    beta: float = Field(0.1, gt=0)
    """The penalty on a text's having many aspects."""
    rounds: int = Field(1, ge=1, le=1000)
    """The rounds of the factorisation. With more, aspects drift from their seeds towards frequent words."""
    language: str = "english"
    """The language of the Snowball stemmer, or none."""
    lexicon: bool = True
    """In English, use general sentiment words beside those of --seeds."""
    stop_words: Path | None = None
    """A file of words to leave out. There is a built-in list for English only."""
    negations: Path | None = None
    """A file of the words that reverse a sentiment, in place of the English ones."""


JOB = Job(
    Options,
    run_of(__name__),
    example="reviews.csv --text body --seeds seeds.csv",
    method='Purpura, Masiero and Susto, "WS4ABSA: An NMF-Based Weakly-Supervised Approach for Aspect-Based Sentiment'
    ' Analysis with Application to Online Reviews", 2018',
)
