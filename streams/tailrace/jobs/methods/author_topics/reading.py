"""Reads texts with their sections and authors."""

import unicodedata
from itertools import chain, takewhile

import pandas as pd

from tailrace.jobs.data import Data
from tailrace.jobs.documents import read_documents
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.author_topics import Options

_FEWEST_TEXTS = 30


def read_texts(data: Data, options: Options) -> pd.DataFrame:
    """Give the columns `id`, `text`, `section` (a path) and `authors`."""
    at_most(len(data), 200_000, "texts", "take a sample")
    ids, texts = read_documents(data, options)
    at_most(sum(map(len, texts)), 100_000_000, "characters", "take a sample")
    column = options.authors or next(filter(data.has, ("authors", "author")), None)
    lists = data.lists(column) if column else [[]] * len(data)
    if nested := [row for row, names in enumerate(lists) if any(isinstance(name, dict | list) for name in names)]:
        raise data.error(nested[0], f"{column}: expected a list of names, not of lists or objects")
    authors = [tuple(dict.fromkeys(filter(None, map(_name, names)))) for names in lists]
    sections = _sections(data, options)
    at_most(max(map(len, sections)), 10, "levels of sections", "check --section and --section-separator")
    at_most(len(set(sections)), 20_000, "sections", "leave out the innermost level")
    at_most(len(set(chain.from_iterable(authors))), 500_000, "authors", "take a sample")
    table = pd.DataFrame({"id": ids, "text": texts, "section": sections, "authors": authors})
    blank = table["text"].str.strip() == ""
    if (count := int((~blank).sum())) < _FEWEST_TEXTS:
        raise JobError(f"{data.name} has too few texts: {count}, and this job needs at least {_FEWEST_TEXTS}")
    if blank.any():
        data.warn(f"{blank.sum():,} rows of {data.name} have no text, and are left out")
    return table[~blank].reset_index(drop=True)


def _sections(data: Data, options: Options) -> list[tuple[str, ...]]:
    columns = data.select(options.section or filter(data.has, ["section"]))
    if not columns:
        return [()] * len(data)
    if len(columns) > 1:
        rows = zip(*(data.column(name, "id", missing=True) for name in columns), strict=True)
        return [tuple(takewhile(bool, map(_name, row))) for row in rows]
    if any(isinstance(cell, list) for cell in data.raw.get(columns[0], ())):
        paths = data.lists(columns[0])
    else:
        paths = [(path or "").split(options.section_separator) for path in data.column(columns[0], "id", missing=True)]
    return [tuple(filter(None, map(_name, path))) for path in paths]


def _name(value: object) -> str:
    return "" if value is None else " ".join(unicodedata.normalize("NFC", str(value)).split())
