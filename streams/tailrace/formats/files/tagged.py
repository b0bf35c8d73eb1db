"""Bibliographies with a tag on each line: Web of Science's plain text, and RIS."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode, too_large
from tailrace.formats.files.json_files import Documents
from tailrace.formats.files.sources import Broken, Lines, Source
from tailrace.formats.mapping import split_text


@dataclass(frozen=True)
class Style:
    """`by_line` are the tags with an item on each line, and `by_mark` those with semicolons between their items."""

    begins: re.Pattern[str]
    line: re.Pattern[str]
    opening: str
    by_line: tuple[str, ...]
    by_mark: tuple[str, ...]


STYLES = [
    Style(
        re.compile(r"\A(FN\s(Clarivate|Thomson|ISI|Web\sof)|PT[ \xa0][A-Z]\s*[\r\n][A-Z]{2}\s)"),
        re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?"),
        "PT",
        ("AU", "AF", "BA", "BE", "BF", "CA", "C1", "CR", "GP"),
        ("DE", "ID", "WC", "SC", "C3"),
    ),
    # Some publishers write a few lines of their own first, and text copied from a page has its dashes.
    Style(
        re.compile(r"(\A|[\r\n])TY\s\s?[-\u2013]\s[A-Za-z]+\s*[\r\n][A-Z][A-Z0-9]\s\s?[-\u2013]"),
        re.compile(r"([A-Z][A-Z0-9])\s\s?[-\u2013](?:\s(.*))?"),
        "TY",
        ("AU", "A1", "A2", "A3", "A4", "ED", "AD"),
        ("KW",),
    ),
]
_RIS_DATE = re.compile(r"(\d{4})/(\d*)/(\d*)(/.*)?")


def read_tagged(source: Source, lines: Lines, limits: Limits, style: Style) -> Documents:
    """Yield each record as a JSON object of its tags, with the number of its first line."""
    record: dict[str, list[str]] | None = None
    start, size, tag = 0, 0, ""
    for number, line in lines:
        if len(line) > limits.event_bytes:
            raise source.error(f"a line is longer than {limits.event_bytes:,} bytes (limits.event_bytes)", number)
        match = style.line.fullmatch(line.rstrip().lstrip("\ufeff"))
        if match and match[1] == style.opening:
            yield from _unended(start, record)
            record, start, size = {}, number, 0
        if record is None:
            continue
        if (size := size + len(line)) > limits.event_bytes:
            yield start, Broken(too_large(limits), encode(record)[: limits.event_bytes])
            record = None
        elif match and match[1] == "ER":
            yield start, encode({tag: _value(tag, texts, style) for tag, texts in record.items()})
            record = None
        else:
            tag, text = (match[1], match[2] or "") if match else (tag, line)
            if text := text.strip():
                # In RIS a list repeats its tag, and EndNote writes keywords on bare lines.
                record.setdefault(tag, []).append(text)
    yield from _unended(start, record)


def _unended(line: int, record: dict[str, list[str]] | None) -> Iterator[tuple[int, Broken]]:
    if record is not None:
        yield (
            line,
            Broken(InvalidEvent(None, "the record has no line ER to end it, so it may be cut short"), encode(record)),
        )


def _value(tag: str, texts: list[str], style: Style) -> str | list[str]:
    if tag in style.by_line:
        return texts
    if tag in style.by_mark:
        return split_text(("; " if tag == "KW" else " ").join(texts), ";")
    if tag in ("PY", "Y1", "DA") and (date := _RIS_DATE.fullmatch(texts[0])):
        return "-".join(part.zfill(2) for part in date.groups()[: 3 if date[2] else 1] if part.strip("0"))
    return " ".join(dict.fromkeys(texts))
