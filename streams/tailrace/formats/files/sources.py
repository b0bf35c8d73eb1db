"""A file or standard input, gzipped or not, as bytes and as numbered lines."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import msgspec
from charset_normalizer import from_bytes

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.limits import MIB

Lines = Iterator[tuple[int, str]]

STANDARD_INPUT = "-"
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # In order of trust: nearly any bytes pass for Windows-1252.
_ENCODING_SAMPLE = 8 * MIB


class _Replay(io.RawIOBase):
    """Gives again the bytes already taken from a stream that cannot seek, and then the rest."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Broken(msgspec.Struct):
    """A row that cannot be taken apart: why, and its text."""

    error: InvalidEvent
    raw: bytes


class Source:
    """The bytes of one file, decompressed. `size` and `position` count them as stored."""

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.warnings: list[str] = []
        self._open = ExitStack()
        with self.reading():
            stored, self.size = sys.stdin.buffer, None
            if path != STANDARD_INPUT:
                stored = self._open.enter_context(Path(path).open("rb"))  # noqa: SIM115
                self.size = Path(path).stat().st_size if Path(path).is_file() else None
        self._stored = self._data = cast(io.BufferedIOBase, stored)
        if self.head(2) == b"\x1f\x8b":
            self._data = gzip.GzipFile(fileobj=self._data, mode="rb")

    def close(self) -> None:
        self._open.close()

    def position(self) -> int:
        if self.size is None:
            return 0
        return self.size if self._stored.closed else self._stored.tell()

    def error(self, message: str, line: int | None = None) -> BadFile:
        return BadFile(f"{self.name}{'' if line is None else f', line {line}'}: {message}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report what the system or gzip raises as `BadFile`."""
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error(f"the gzip data is damaged or cut short ({error})") from None
        except OSError as error:
            raise self.error(error.strerror or str(error)) from None

    def head(self, size: int) -> bytes:
        """Return the first bytes, which stay to be read."""
        with self.reading():
            head = self._data.read(size)
            if self.size is None:
                self._data = io.BufferedReader(_Replay(head, self._data))
            else:
                self._data.seek(0)
        return head

    def seekable(self) -> IO[bytes]:
        """Return the bytes for a format that is read out of order, copying a pipe or gzip to disk first."""
        if self.size is not None and self._data is self._stored:
            return cast(IO[bytes], self._data)
        copy = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with self.reading():
            shutil.copyfileobj(self._data, copy)
        return copy

    def lines(self, encoding: str | None, longest: int) -> Lines:
        """Yield each line with its number. One longer than `longest` comes in pieces, all with that number."""
        number = 1
        text = self._text(encoding or self._detect_encoding())
        try:
            with self.reading():
                while line := text.readline(longest):
                    yield number, line
                    if line[-1] in "\r\n":
                        number += 1
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            tried = text.encoding.removesuffix("-sig")
            raise self.error(f"the text is not {tried}; name its encoding, as in --encoding cp1252", number) from None

    def _text(self, encoding: str) -> io.TextIOWrapper:
        try:
            name = codecs.lookup(encoding).name
            text = io.TextIOWrapper(cast(IO[bytes], self._data), "utf-8-sig" if name == "utf-8" else name, newline="")
        except LookupError:
            raise self.error(f"{encoding!r} is no encoding; try utf-8, utf-16 or cp1252") from None
        return self._open.enter_context(text)

    def _detect_encoding(self) -> str:
        sample = self.head(_ENCODING_SAMPLE)
        if len(sample) == _ENCODING_SAMPLE and (end := sample.rfind(b"\n")) > 0:
            sample = sample[: end + end % 2]  # Whole characters, in UTF-16 too.
        # Tables of numbers and codes are not prose, so no reading is dropped for looking messy.
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
        possible = {name for match in matches for name in match.could_be_from_charset}
        encoding = next((name for name in _ENCODINGS if name in possible), "utf_8")
        if encoding == "cp1252":
            self.warnings.append(f"{self.name} is not UTF-8, and was read as Windows-1252; --encoding overrides this")
        return encoding


def skip_rest_of_line(piece: str, lines: Lines) -> None:
    """Pass over the other pieces of a line that is too long."""
    while piece[-1] not in "\r\n":
        _, piece = next(lines, (0, "\n"))
