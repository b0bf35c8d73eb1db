"""`tailrace job embedding-settings`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Choose word2vec's settings for your texts, and train word vectors with them.

    INPUT has a row for each text, and at least 10,000 words in all. Settings win if words keep their nearest
    neighbours from one sample of the text to another. Time grows in step with the words, up to --max-words.
    """

    text: list[str] = Field(["text"], min_length=1)
    """The columns that are joined into a text."""
    max_words: int = Field(800_000, ge=20_000, le=100_000_000)
    """The most words to draw from INPUT. More give better vectors, and take longer."""
    rates: list[Annotated[float, Field(gt=0, le=0.5)]] = Field([0.05, 0.1], max_length=10)
    """The learning rates to try beside gensim's 0.025."""
    windows: list[Annotated[int, Field(ge=1, le=50)]] = Field([2, 10], max_length=10)
    """The numbers of words on either side to try, beside gensim's 5."""
    dimensions: list[Annotated[int, Field(ge=2, le=1000)]] = Field([50, 200], max_length=10)
    """The lengths of a vector to try beside gensim's 100."""
    epochs: list[Annotated[int, Field(ge=1, le=100)]] = Field(default_factory=list, max_length=10)
    """The numbers of passes to try beside gensim's 5. Otherwise 15, if there are under 300,000 words."""
    skip_gram: bool = True
    """Try skip-gram beside gensim's CBOW. It takes about three times as long."""
    min_count: int = Field(5, ge=1)
    """How often a word must occur to get a vector."""
    pairs: Path | None = None
    """A file with the columns word and related, on which to judge the vectors. The choice does not use it."""


JOB = Job(
    Options,
    run_of(__name__),
    example="papers.jsonl --text title,abstract",
    method='A reconstruction after Dridi, Gaber, Azad and Bhogal, "k-NN Embedding Stability for word2vec'
    ' Hyper-Parametrisation in Scientific Text", 2018',
)
