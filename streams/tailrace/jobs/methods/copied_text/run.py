"""Runs `copied-text`."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.documents import Documents, read_documents
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.copied_text import Options, trial
from tailrace.jobs.result import Headline, Result
from tailrace.offline.text.alignment import Letters, facing_length, plain_words
from tailrace.offline.text.copies import Copy, CopyClassifier, CopyFinder, check_search_size
from tailrace.offline.text.words import spans

_EXCERPT = 120
_COLUMNS = ["query", "source", "words", "matches", "offset", "query_word", "source_word"]
_COLUMNS += ["query_character", "source_character", "text", "source_words"]


def run(context: Context, options: Options) -> Result:
    queries = read_documents(context.data, options)
    sources = queries if options.against is None else read_documents(context.read(options.against), options)
    if options.against is None:
        context.data.require_rows(2, "a search without --against")
    finder = CopyFinder(
        options.dimensions, options.keep, options.min_words, options.candidates, options.seed, options.paper
    )
    model = CopyClassifier(options.dimensions, options.keep, options.seed)
    files, scored = {}, None
    if options.pairs is None:
        check_search_size(queries.texts, sources.texts)
        with context.terminal.progress("Searching", None):
            copies = finder.fit(sources.texts).search(None if options.against is None else queries.texts)
    else:
        table = context.read(options.pairs)
        rows = list(zip(_rows(table, "query", queries), _rows(table, "source", sources), strict=True))
        pairs = [(queries.texts[query], sources.texts[source]) for query, source in rows]
        files["pairs.csv"], scored = _decide(table, pairs, model)
        found = [
            [each._replace(query=query, source=source) for each in finder.compare(*pair)]
            for (query, source), pair in zip(rows, context.steps(pairs, "Comparing"), strict=True)
        ]
        files["pairs.csv"]["longest_run"] = [max((each.matches for each in runs), default=0) for runs in found]
        copies = sorted({each for runs in found for each in runs}, key=lambda each: (-each.matches, each))
    with context.terminal.progress("Scoring", None):
        headline, details = scored or trial.on_planted(model, sources.texts)
    files["all_copies.csv"] = runs = _copy_table(copies, queries, sources)
    return Result(
        summary=_summary(runs, options, len(queries.ids))
        + (f"\nTo tell copied pairs from others: {headline.advice()}" if scored else ""),
        headline=headline,
        figures=_plots(finder, copies, queries, sources, headline),
        tables={"copies": runs[:1000].drop(columns=["query_character", "source_character"])},
        details=details | {"runs": len(copies)},
        files=files,
        notes=["A shared run may be a quotation or boilerplate, and does not show who copied whom."],
    )


def _rows(pairs: Data, column: str, documents: Documents) -> list[int]:
    counts, rows = Counter(documents.ids), {name: row for row, name in enumerate(documents.ids)}
    names = pairs.ids(column)
    for row, name in enumerate(names):
        if counts[name] != 1:
            raise pairs.error(row, f"{column}: {counts[name] or 'no'} documents have the id {name!r}")
    return [rows[name] for name in names]


def _decide(
    table: Data, pairs: trial.Pairs, model: CopyClassifier
) -> tuple[pd.DataFrame, tuple[Headline, dict[str, object]] | None]:
    """With labels, learn from them, and give every pair a score and a decision."""
    decided = pd.DataFrame({column: table.ids(column) for column in ("query", "source")})
    if not table.has("copied"):
        return decided, None
    labels = table.column("copied", "boolean", missing=True)
    known = [pair for pair, label in zip(pairs, labels, strict=True) if label is not None]
    y = np.array([label for label in labels if label is not None], bool)
    if min(y.sum(), (~y).sum()) < trial.FOLDS:
        raise JobError(f"{table.name} needs at least {trial.FOLDS} pairs that are copied and as many that are not")
    scores = model.fit(known, y).decision_function(pairs)
    return decided.assign(score=scores, copied=scores > 0), trial.on_labels(model, known, y)


def _copy_table(copies: list[Copy], queries: Documents, sources: Documents) -> pd.DataFrame:
    places, letters = cache(spans), cache(lambda text: Letters(plain_words(text)))
    rows = []
    for query, source, query_start, source_start, length, matches in copies:
        text = queries.texts[query]
        start, end = places(text)[query_start][0], places(text)[query_start + length - 1][1]
        excerpt = text[start:end] if end - start <= _EXCERPT else f"{text[start : start + _EXCERPT]}..."
        where = (
            source_start - query_start,
            query_start,
            source_start,
            start,
            places(sources.texts[source])[source_start][0],
        )
        facing = facing_length(letters(text), letters(sources.texts[source]), query_start, source_start, length)
        rows.append((queries.ids[query], sources.ids[source], length, matches, *where, excerpt, facing))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _summary(runs: pd.DataFrame, options: Options, documents: int) -> str:
    what = f"of {options.min_words} or more words in {' and '.join(options.text)}"
    if runs.empty:
        return f"No shared run {what} was found for any of {documents:,} documents."
    best, pairs = runs.iloc[0], len(runs.drop_duplicates(["query", "source"]))
    return (
        f"Pairs of documents that share a run {what}: {pairs:,}. Runs: {len(runs):,}. The longest is"
        f" {best['words']:,} words from word {best['query_word']:,} of {best['query']}, and {best['source_words']:,}"
        f' from word {best["source_word"]:,} of {best["source"]}: "{" ".join(best["text"].split())}"'
    )


def _plots(
    finder: CopyFinder, copies: list[Copy], queries: Documents, sources: Documents, headline: Headline
) -> list[go.Figure]:
    if not copies:
        return [plots.bars("Accuracy in the trial", headline.scores, "accuracy")]
    query, source = copies[0].query, copies[0].source
    counts = finder.match_counts(queries.texts[query], sources.texts[source])
    pair = f"{queries.ids[query]} and {sources.ids[source]}"
    peak = plots.lines(f"Matching words at each offset: {pair}", {pair: counts}, "offset in words", "estimated matches")
    longest = {
        f"{queries.ids[run.query]} at {run.query_start}, {sources.ids[run.source]} at {run.source_start}": run.matches
        for run in copies[:12]
    }
    return [peak, plots.bars("The longest runs", longest, "matching words")]
