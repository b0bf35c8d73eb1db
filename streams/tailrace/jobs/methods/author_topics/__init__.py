"""`tailrace job author-topics`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import DocumentOptions


class Options(DocumentOptions):
    """Find the topics of texts, and what each section and each author writes about.

    INPUT has a row for each text, with its section, its authors or both. The number of topics is inferred. Time grows
    in step with the words. It needs 30 texts, and refuses more than 200,000 texts or 100 million characters.
    """

    section: list[str] = Field(default_factory=list)
    """One column of paths such as sport/tennis, or a column for each level, outermost first. Otherwise section."""
    section_separator: str = Field("/", min_length=1)
    """What separates the levels of a path in one column."""
    authors: str | None = None
    """The column with each text's author, or list of authors. Otherwise authors or author, if there is one."""
    max_topics: int = Field(150, ge=2, le=500)
    """The number of topics to start from. Those that the texts do not support are merged or dropped."""
    smoothing: float = Field(0.05, ge=0.001, le=10)
    """The prior count of every word in every topic. More gives fewer and broader topics."""
    sweeps: int = Field(120, ge=30, le=10_000)
    """How often each word's topic is drawn again."""
    min_documents: int = Field(3, ge=1)
    """The fewest texts that a word must be in."""
    stop_words: Path | None = None
    """A file of words to leave out, in place of the English list."""


JOB = Job(
    Options,
    run_of(__name__),
    example="papers.csv --text title,abstract --section venue,year --authors authors",
    method='A reconstruction after Alam, Peltonen, Nummenmaa and Järvelin, "Author Tree-Structured Hierarchical'
    ' Dirichlet Process", 2018',
)
