"""What the jobs on texts share."""

from pathlib import Path
from typing import NamedTuple

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import DocumentOptions

__all__ = ["Documents", "read_documents", "read_words"]


class Documents(NamedTuple):
    ids: list[str]
    texts: list[str]


def read_documents(data: Data, options: DocumentOptions) -> Documents:
    columns = [data.texts(name) for name in data.select(options.text)]
    # The bar keeps a phrase from running on from one column into the next.
    texts = [" | ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]
    if not any(texts):
        raise JobError(f"{data.name} has no text in {', '.join(options.text)}")
    if options.id is not None:
        return Documents(data.ids(options.id).tolist(), texts)
    given = data.column("id", "id", missing=True) if data.has("id") else [None] * len(data)
    return Documents([name or str(place) for name, place in zip(given, data.places, strict=True)], texts)


def read_words(path: Path | None) -> list[str] | None:
    """Read a file of words with white space between them."""
    try:
        return None if path is None else path.read_text("utf-8-sig").split()
    except (OSError, UnicodeDecodeError) as error:
        raise JobError(f"Cannot read {path} as UTF-8 text: {error}") from None
