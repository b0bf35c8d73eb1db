"""Cuts JSON Lines, a JSON array or a series of indented objects into documents, without holding the file."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from tailrace.core.limits import Limits
from tailrace.formats.documents import too_deep, too_large
from tailrace.formats.files.sources import Broken, Lines, Source, skip_rest_of_line, take

Documents = Iterator[tuple[int, bytes | Broken]]

_SPACE = re.compile(r"\s*")
# Only the end of a value is wanted, so numbers are left unconverted, whatever their size.
scan = json.JSONDecoder(parse_float=len, parse_int=len, strict=False).raw_decode


def read_documents(source: Source, lines: Lines, limits: Limits) -> Documents:
    """Yield each document with the number of the line on which it begins. The first line is not blank."""
    head = list(islice(lines, 1))
    first = head[0][1].strip() if head else "{}"
    if unclosed := first[0] != "[" and first[-1] != "}" and len(first) <= limits.event_bytes:
        # Either an object goes on over several lines, or the first of many lines is broken.
        head += islice((each for each in lines if not each[1].isspace()), 1)
    if first[0] == "[" or (unclosed and not head[-1][1].startswith("{")):
        scanner = Scanner(source, chain(head, lines), limits, head[0][0])
        for _ in scanner.within("]") if first[0] == "[" else iter(scanner.peek, ""):
            yield scanner.value()
        if scanner.peek():
            raise scanner.fault("there is more after the array's end")
        return
    for number, line in chain(head, lines):
        document = line.encode().strip()
        if len(document) > limits.event_bytes or (len(line) > limits.event_bytes + 2):
            yield number, Broken(too_large(limits), document[: limits.event_bytes])
            skip_rest_of_line(line, lines)
        elif document:
            yield number, document


class Scanner:
    """Finds values in a window of the text that always reaches past the largest event allowed."""

    def __init__(self, source: Source, lines: Lines, limits: Limits, line: int) -> None:
        self._source, self._lines, self._limits = source, lines, limits
        self._text, self._at, self.line, self._ended = "", 0, line, False

    def fault(self, reason: str) -> Exception:
        return self._source.error(f"not valid JSON: {reason}", self.line)

    def within(self, closing: str) -> Iterator[None]:
        """Enter the array or object that comes next, and stop before each of its members."""
        self.take("[" if closing == "]" else "{")
        while not self.take(closing):
            yield
            if not self.take(",") and self.peek() != closing:
                raise self.fault(f"expected a comma or {closing}")

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def peek(self) -> str:
        """Return the next character that is no space, or "" at the end."""
        while True:
            if not self._ended and len(self._text) - self._at <= self._limits.event_bytes:
                more = "".join(piece for _, piece in take(self._lines, self._limits.event_bytes))
                self._text, self._at = self._text[self._at :] + more, 0
                self._ended = len(more) <= self._limits.event_bytes
            if not (character := self._text[self._at : self._at + 1]).isspace():
                return character
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]

    def _advance(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def value(self) -> tuple[int, bytes]:
        start, line = self._at, self.line
        try:
            self._advance(scan(self._text, start)[1])
        except RecursionError:
            raise self._source.error(str(too_deep(self._limits)), line) from None
        except json.JSONDecodeError as error:
            cut_short = error.msg.startswith("Unterminated") or error.pos - start > self._limits.event_bytes
            if cut_short and not self._ended:
                raise self._source.error(str(too_large(self._limits)), line) from None
            self._advance(error.pos)
            raise self.fault(error.msg.removesuffix(" at")) from None
        return line, self._text[start : self._at].encode()
