"""`tailrace job copied-text`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import DocumentOptions
from tailrace.offline.choices import MOST_DIMENSIONS


class Options(DocumentOptions):
    """Find runs of words copied between documents, and say where they are.

    INPUT has a row for each document. They are compared with each other, or with those of --against.

    A search is quadratic. It cuts documents into blocks of about 100 words, and refuses more than 20,000,000 pairs of
    blocks (4,400 blocks against each other) or 1 GiB of spectra (32,000 stored blocks). --pairs has neither limit.
    """

    against: Path | None = None
    """A file of the documents that may have been copied from, with the same columns as INPUT."""
    pairs: Path | None = None
    """A table of the only pairs to compare, with ids in the columns query and source. Where its column copied is true
    or false for some, a classifier learns from them and decides for the rest."""
    min_words: int = Field(10, ge=2, le=100)
    """The fewest matching words in a run."""
    candidates: int = Field(10, ge=1, le=1000)
    """How many peaks are checked word by word, for each block or pair."""
    dimensions: int = Field(32, ge=1, le=MOST_DIMENSIONS)
    """The length of a word's vector. More find shorter runs, at a cost in time and memory."""
    keep: float = Field(1.0, ge=0.05, le=1)
    """The share of frequencies that the low-pass filter keeps. Less saves memory, and misses short runs."""
    paper: bool = False
    """Follow only the peaks, as the paper does, with no index of letters for the runs that they miss."""


JOB = Job(
    Options,
    run_of(__name__),
    example="essays.jsonl --against library.jsonl --text body",
    method='Baba, "Filtering Documents for Plagiarism Detection", 2018',
)
