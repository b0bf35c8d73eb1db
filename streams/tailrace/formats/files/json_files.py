"""Cuts JSON Lines, a JSON array or a series of indented objects into documents, without holding the file."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from tailrace.core.limits import Limits
from tailrace.formats.documents import too_deep, too_large
from tailrace.formats.files.sources import Broken, Lines, Source, skip_rest_of_line

Documents = Iterator[tuple[int, bytes | Broken]]

_SPACE = re.compile(r"\s*")
# Only the end of a value is wanted, so numbers are left unconverted, whatever their size.
_scan = json.JSONDecoder(parse_float=len, parse_int=len, strict=False).raw_decode


def read_documents(source: Source, lines: Lines, limits: Limits) -> Documents:
    """Yield each document with the number of the line on which it begins."""
    filled = (numbered for numbered in lines if not numbered[1].isspace())
    head = list(islice(filled, 1))
    if not head:
        return iter(())
    first = head[0][1].strip()
    if first.startswith("["):
        return _Scanner(source, chain(head, lines), limits, head[0][0]).array()
    if not first.endswith("}") and len(first) <= limits.event_bytes:
        # Either an object goes on over several lines, or the first of many lines is broken.
        head += islice(filled, 1)
        if not head[-1][1].startswith("{"):
            return _Scanner(source, chain(head, lines), limits, head[0][0]).series()
    return _json_lines(chain(head, lines), limits)


def _json_lines(lines: Lines, limits: Limits) -> Documents:
    for number, line in lines:
        document = line.encode().strip()
        if len(document) > limits.event_bytes or (len(line) > limits.event_bytes + 2):
            yield number, Broken(too_large(limits), document[: limits.event_bytes])
            skip_rest_of_line(line, lines)
        elif document:
            yield number, document


class _Scanner:
    """Finds values in a window of the text that always reaches past the largest event allowed."""

    def __init__(self, source: Source, lines: Lines, limits: Limits, line: int) -> None:
        self._source, self._lines, self._limits = source, lines, limits
        self._text, self._at, self._line = "", 0, line
        self._ended = False

    def series(self) -> Documents:
        while self._next_character():
            yield self._value()

    def array(self) -> Documents:
        self._take("[")
        while not self._take("]"):
            yield self._value()
            if not self._take(",") and self._next_character() != "]":
                raise self._source.error("not valid JSON: expected a comma or the array's end", self._line)
        if self._next_character():
            raise self._source.error("not valid JSON: there is more after the array's end", self._line)

    def _take(self, character: str) -> bool:
        found = self._next_character() == character
        self._at += found
        return found

    def _next_character(self) -> str:
        while True:
            if not self._ended and len(self._text) - self._at <= self._limits.event_bytes:
                self._refill()
            end = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if end == self._at:
                return self._text[end : end + 1]
            self._advance(end)

    def _refill(self) -> None:
        pieces, size = [self._text[self._at :]], 0
        for _, piece in self._lines:
            pieces.append(piece)
            size += len(piece)
            if size > self._limits.event_bytes:
                break
        else:
            self._ended = True
        self._text, self._at = "".join(pieces), 0

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _value(self) -> tuple[int, bytes]:
        start, line = self._at, self._line
        try:
            _, end = _scan(self._text, start)
        except RecursionError:
            raise self._source.error(str(too_deep(self._limits)), line) from None
        except json.JSONDecodeError as error:
            cut_short = error.msg.startswith("Unterminated") or error.pos - start > self._limits.event_bytes
            if cut_short and not self._ended:
                raise self._source.error(str(too_large(self._limits)), line) from None
            self._advance(error.pos)
            raise self._source.error(f"not valid JSON: {error.msg.removesuffix(' at')}", self._line) from None
        self._advance(end)
        return line, self._text[start:end].encode()
