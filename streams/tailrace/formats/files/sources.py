"""A file or standard input, compressed or not, as bytes and as numbered lines."""

import codecs
import io
import lzma
import math
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.limits import MIB

Lines = Iterator[tuple[int, str]]

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zX": "xz", **{b"BZh%d" % level: "bz2" for level in range(1, 10)}}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_LOOK_AHEAD = 8 * MIB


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
        self.name = "standard input" if path == "-" else path
        self.warnings: list[str] = []
        self.opened = ExitStack()
        with self.reading():
            self._stored: Any = sys.stdin.buffer if path == "-" else self.opened.enter_context(Path(path).open("rb"))  # noqa: SIM115
            self.size = Path(path).stat().st_size if path != "-" and Path(path).is_file() else None
        self._data: Any = self._stored
        magic = self.head(4)
        if compression := _COMPRESSIONS.get(magic[:2]) or _COMPRESSIONS.get(magic):
            from fsspec.compression import compr

            self._data = compr[compression](self._data, mode="rb")

    def position(self) -> int:
        return (self.size or 0) if self.size is None or self._stored.closed else int(self._stored.tell())

    def error(self, message: str, line: int | None = None) -> BadFile:
        return BadFile(f"{self.name}{'' if line is None else f', line {line}'}: {message}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report what the system or a decompressor raises as `BadFile`."""
        try:
            yield
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            damage = f"the compressed data is damaged or cut short ({error})"
            raise self.error(getattr(error, "strerror", None) or damage) from None

    def head(self, size: int) -> bytes:
        """Return the first bytes, which stay to be read."""
        with self.reading():
            head: bytes = self._data.read(size)
            if self.size is None:
                self._data = io.BufferedReader(_Replay(head, self._data))
            else:
                self._data.seek(0)
        return head

    def seekable(self, most: float = math.inf) -> IO[bytes]:
        """Return the bytes for a format that is read out of order. A pipe is copied to disk, until past `most`."""
        file: IO[bytes] = self._data
        if file is not self._stored:
            file = self.opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with self.reading():
                while file.tell() <= most and file.write(self._data.read(MIB)):
                    file.flush()
        return file

    def lines(self, encoding: str | None, longest: int) -> Lines:
        """Yield each line with its number. One longer than `longest` comes in pieces, all with that number."""
        if encoding is None:
            import chardet

            head = self.head(_LOOK_AHEAD).rstrip(b"\x1a")  # Some Windows programs end a file with Ctrl-Z.
            found = chardet.detect(head, max_bytes=_LOOK_AHEAD, include_encodings=_ENCODINGS)
            if (encoding := found["encoding"]) == "Windows-1252":
                self.warnings.append(f"{self.name} is not UTF-8, and was read as {encoding}; --encoding overrides this")
        number = 1
        try:
            name = "utf-8" if encoding in (None, "ascii") else codecs.lookup(str(encoding)).name.removesuffix("-sig")
            text = io.TextIOWrapper(self._data, "utf-8-sig" if name == "utf-8" else name, newline="")
            with self.reading():
                self.opened.enter_context(text)
                while line := text.readline(longest):
                    yield number, line
                    if line[-1] in "\r\n":
                        number += 1
        except LookupError:
            raise self.error(f"{encoding!r} is no encoding; try utf-8, utf-16 or cp1252") from None
        except UnicodeError as error:
            number += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            raise self.error(f"the text is not {name}; name its encoding, as in --encoding cp1252", number) from None


def skip_rest_of_line(piece: str, lines: Lines) -> None:
    """Pass over the other pieces of a line that is too long."""
    while piece[-1] not in "\r\n":
        _, piece = next(lines, (0, "\n"))


def take(lines: Lines, size: int, most: int | None = None) -> list[tuple[int, str]]:
    """Take lines until they hold more than `size` characters, or there are `most`."""
    taken = []
    for numbered in lines:
        taken.append(numbered)
        if (size := size - len(numbered[1])) < 0 or len(taken) == most:
            break
    return taken
