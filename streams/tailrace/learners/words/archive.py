"""Documents as they were written, within a cap: the evidence that an analyst reads."""

import zlib
from typing import NamedTuple

import msgspec
import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, Table
from tailrace.learners.words.arrays import GAP, Counts, Ids, Mask
from tailrace.learners.words.sample import blank_words

_COLUMNS = ["period", "time", "id_hash", "worth", "words_end", "text_end"]
_DOCUMENT = np.dtype([(name, np.int64) for name in _COLUMNS])
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[str | None, bytes]).decode
_MOST_WAITING = 256
_KEPT_AT_A_THINNING, _NEWEST = 3 / 4, 1 / 8


class Written(NamedTuple):
    id: str | None
    text: str
    time: int
    period: int


class Archive:
    """When it is full, those documents go that are oldest, longest and of least worth."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.bytes = 0
        self._documents, self._words, self._texts = Table(_DOCUMENT), Table(np.int32), Table(np.uint8)
        self._documents.extend()  # Where the first document starts.
        self._waiting: list[tuple[Written, int, Ids, bytes]] = []
        """Documents are copied to the tables many at a time, or when those are read."""

    def keep(self, document: Written, ids: Ids, worth: int) -> None:
        """`worth` is the number of terms for which this document is needed."""
        packed = _encode((document.id, document.text.encode(errors="replace")))
        size = _DOCUMENT.itemsize + 4 * len(ids) + len(packed)
        if size <= self.most_bytes * _NEWEST:
            self._waiting.append((document, worth, ids, packed))
            self.bytes += size
            if len(self._waiting) == _MOST_WAITING or self.bytes > self.most_bytes:
                self._settle()

    def _settle(self) -> None:
        if not self._waiting:
            return
        documents, worths, words, texts = zip(*self._waiting, strict=True)
        self._waiting = []
        rows = self._documents.extend(len(documents))
        new = self._documents.used[rows:]
        ids, _, new["time"], new["period"] = zip(*documents, strict=True)
        new["id_hash"], new["worth"] = list(map(_hash, ids)), worths
        new["words_end"] = self._words.size + np.cumsum(list(map(len, words)))
        new["text_end"] = self._texts.size + np.cumsum(list(map(len, texts)))
        _append(self._words, np.concatenate(words))
        _append(self._texts, np.frombuffer(b"".join(texts), np.uint8))
        if self.bytes > self.most_bytes:
            self._thin()

    def _thin(self) -> None:
        documents, sizes = self._documents.used[1:], self._sizes()
        _, age = np.unique(-documents["period"], return_inverse=True)
        merit = (documents["worth"] + 0.1) / np.sqrt(sizes) / np.sqrt(1 + age)
        merit[np.cumsum(sizes[::-1])[::-1] <= self.most_bytes * _NEWEST] = np.inf
        best = np.argsort(-merit, kind="stable")
        kept = np.zeros(len(documents), np.bool_)
        kept[best] = np.cumsum(sizes[best]) <= self.most_bytes * _KEPT_AT_A_THINNING
        self._keep_only(kept)

    def _sizes(self) -> Counts:
        documents = self._documents.used
        sizes: Counts = _DOCUMENT.itemsize + 4 * np.diff(documents["words_end"]) + np.diff(documents["text_end"])
        return sizes

    def drop_before(self, period: int) -> None:
        self._settle()
        if not (kept := self._documents.used["period"][1:] >= period).all():
            self._keep_only(kept)

    def erase(self, document_id: str) -> bool:
        """Take out every document with this id, and say whether there was one."""
        self._settle()
        alike = np.flatnonzero(self._documents.used["id_hash"] == _hash(document_id)).tolist()
        rows = [row for row in alike if self.written(row).id == document_id]
        if rows:
            self._keep_only(~np.isin(np.arange(1, self._documents.size), rows))
        return bool(rows)

    def _keep_only(self, kept: Mask) -> None:
        for table, column in ((self._words, "words_end"), (self._texts, "text_end")):
            table.truncate(_close_up(table.data, self._documents.used[column].copy(), kept))
            self._documents.used[column][1:] = np.cumsum(np.diff(self._documents.used[column]) * kept)
        self._documents.keep(np.flatnonzero(np.append(True, kept)))
        self.bytes = int(self._sizes().sum())

    def having(self, words: Ids, first_period: int, last_period: int, most: int) -> list[int]:
        """Return the rows of the latest documents that have these words in a row, newest first."""
        self._settle()
        rows = np.empty(most, np.int64)
        found = _having(self._documents.used, self._words.data, words, first_period, last_period, rows)
        return list(map(int, rows[:found]))

    def words(self, row: int) -> Ids:
        ends = self._documents.data["words_end"]
        return self._words.data[ends[row - 1] : ends[row]]

    def written(self, row: int) -> Written:
        period, time, *_, end = self._documents.data[row].tolist()
        document_id, text = _decode(self._texts.data[self._documents.data["text_end"][row - 1] : end].data)
        return Written(document_id, text.decode(), time, period)

    def forget(self, gone: Mask) -> None:
        self._settle()
        blank_words(self._words.used, gone)

    def state(self) -> State:
        self._settle()
        return {"documents": self._documents.state(), "words": self._words.used, "texts": self._texts.used}

    def restore(self, state: State) -> None:
        self._documents.restore(state["documents"])
        self._words.fill(state["words"])
        self._texts.fill(state["texts"])
        self.bytes = int(self._sizes().sum())


def _append(table: Table, values: Array) -> None:
    start = table.extend(len(values))
    table.used[start:] = values


def _hash(document_id: str | None) -> int:
    return 0 if document_id is None else zlib.crc32(document_id.encode()) + 1


@kernel
def _close_up(values: Array, ends: Counts, kept: Mask) -> int:
    size = 0
    for document in np.flatnonzero(kept):
        source, target = values[ends[document] : ends[document + 1]], values[size:]
        for offset in range(len(source)):
            target[offset] = source[offset]
        size += len(source)
    return size


@kernel
def position_of(words: Ids, document: Ids) -> int:
    """Return where a document first has these words in a row, or `GAP`."""
    for start in range(len(document) - len(words) + 1):
        length = 0
        while length < len(words) and document[np.uint32(start + length)] == words[length]:
            length += 1
        if length == len(words):
            return start
    return GAP


@kernel
def around(words: Ids, document: Ids, reach: int) -> Ids:
    """Return the parts of a document within `reach` of these words, with a `GAP` after each."""
    near = np.zeros(len(document), np.bool_)
    for start in range(len(document)):
        if document[start] == words[0] and position_of(words, document[start : start + len(words)]) == 0:
            near[max(0, start - reach) : start + len(words) + reach] = True
    parts, size = np.empty_like(document), 0
    for position, word in enumerate(document):
        parts[size] = word if near[position] else GAP
        size += near[position] or (position > 0 and near[position - 1])
    return parts[:size]


@kernel
def _having(documents: Array, stored: Ids, words: Ids, first_period: int, last_period: int, rows: Counts) -> int:
    found = 0
    for row in range(len(documents) - 1, 0, -1):
        if not first_period <= documents[row].period <= last_period:
            continue
        document, hits = stored[documents[row - 1].words_end : documents[row].words_end], 0
        for position in range(len(document)):  # With no branch, this is done several words at a time.
            hits += document[position] == words[0]
        if hits and position_of(words, document) != GAP:
            rows[found] = row
            found += 1
            if found == len(rows):
                break
    return found
