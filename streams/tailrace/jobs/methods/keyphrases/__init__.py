"""`tailrace job keyphrases`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import DocumentOptions


class Options(DocumentOptions):
    """Extract the key phrases of each document, best first.

    INPUT has a row for each document, and at least two. Time and memory grow in step with the number of words.
    """

    extractor: list[Literal["salience", "bigram", "textrank", "rake", "tfidf"]] = Field(default_factory=list)
    """What proposes phrases. Otherwise salience; or none with --candidates, and textrank with --alpha or --window.
    Salience or bigram alone keeps its own order. Any other choice is pooled and reranked by tf-idf, as in the paper.
    Only rake and bigram suit languages other than English."""
    own_order: bool = False
    """Keep the order of the one --extractor, and do not rerank its phrases."""
    candidates: list[str] = Field(default_factory=list)
    """Columns with lists of phrases from extractors of your own."""
    gold: str | None = None
    """A column with lists of the right phrases, to score against. It may be empty for some documents."""
    top: int = Field(10, ge=1, le=100)
    """The most phrases for one document."""
    alpha: float = Field(0.1, ge=0, lt=1)
    """The penalty for each word of a reranked phrase. Raise it for shorter phrases."""
    window: int = Field(2, ge=2, le=10)
    """How many nouns and adjectives in a row textrank links."""
    stop_words: Path | None = None
    """A file of the words that end a phrase, in place of the English ones."""


JOB = Job(
    Options,
    run_of(__name__),
    example="articles.jsonl --text title,abstract --top 5",
    method='Witt, Milz and Seifert, "Most Important First - Keyphrase Scoring for Improved Ranking in Settings With'
    ' Limited Keyphrases", 2018',
)
