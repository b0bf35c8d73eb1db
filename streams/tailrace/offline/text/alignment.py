"""Follows a run through two texts by its letters, so that it does not matter where words are joined or split."""

import functools
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from tailrace.offline.text.words import BREAK_IN_WORD, words

# Accents, and whatever is no letter, digit or vowel sign. Some apostrophes, and the Arabic tatweel, count as letters.
_IGNORED = regex.compile(r"[^\p{L}\p{N}\p{M}]|[\u02b9-\u02bf\u0300-\u036f\u0640\p{Default_Ignorable_Code_Point}]")
_SPELLED_OUT = str.maketrans({"æ": "ae", "œ": "oe", "\u0131": "i"})
_TRIES_PER_SEED = 10


@functools.lru_cache(1 << 16)
def _letters(word: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKD", word)).translate(_SPELLED_OUT) or word


def plain_words(text: str) -> list[str]:
    """Give each of `words(text)` as its bare letters.

    >>> plain_words("Don't E-mail the naïve Œuvre")
    ['dont', 'email', 'the', 'naive', 'oeuvre']
    """
    return [_letters(word) for word in words(text)]


def unhyphenated(text: str) -> list[str]:
    r"""Give plain words where places do not matter: a word is mended across lines, and split at any other hyphen.

    >>> unhyphenated("well-known exam-\nples")
    ['well', 'known', 'examples']
    """
    return plain_words(regex.sub(r"[-\u2010\u2011]", " ", BREAK_IN_WORD.sub("", text)))


class Letters:
    """A text with nothing between its words. Word i is `stream[edges[i] : edges[i + 1]]`."""

    def __init__(self, plain: Sequence[str]) -> None:
        encoded = [word.encode() for word in plain]
        self.stream = b"".join(encoded)
        self.edges = [0, *accumulate(map(len, encoded))]

    def size(self, word: int, count: int) -> int:
        """The bytes in `count` words from `word` on, or more than are left if the text ends first."""
        end = self.edges[word + count] if word + count < len(self.edges) else len(self.stream) + 1
        return end - self.edges[word]

    def keys(self, size: int) -> list[int]:
        return [hash(self.stream[edge : edge + size]) for edge in self.edges if edge + size <= len(self.stream)]


class Step(NamedTuple):
    """Words of the first text from `start` to `end`, and those that face them in the second."""

    start: int
    end: int
    other_start: int
    other_end: int
    same: bool


def follow(first: Letters, second: Letters, start: int, other_start: int, patience: int) -> list[Step]:
    """Give the stretch around two words in which matches most outnumber differences."""
    back = list(_walk(first, second, start, other_start, -1, patience))
    steps = back[::-1] + list(_walk(first, second, start, other_start, 1, patience))
    return steps[slice(*best_stretch(np.array([step.same for step in steps])))]


def facing_length(first: Letters, second: Letters, start: int, other_start: int, length: int) -> int:
    """Count the words of the second text that face a run of `length` words in the first."""
    steps = _walk(first, second, start, other_start, 1, length)
    return next((step.other_end for step in steps if step.end >= start + length), len(second.edges) - 1) - other_start


def best_stretch(same: NDArray[np.bool_]) -> tuple[int, int]:
    """Give the start and end of the stretch in which true most outnumbers false."""
    totals = np.concatenate([[0], np.cumsum(2 * same - 1)])
    last = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return last - int(np.argmin(totals[last::-1])), last


def _walk(first: Letters, second: Letters, at: int, other_at: int, way: int, patience: int) -> Iterator[Step]:
    """Stop at an end, or once differences lead by `patience`."""
    behind = 0
    while behind < patience and 0 <= at + way < len(first.edges) and 0 <= other_at + way < len(second.edges):
        joined = _next_common_edge(first, second, at, other_at, way)
        to, other_to = joined or (at + way, other_at + way)
        yield (
            Step(at, to, other_at, other_to, bool(joined))
            if way > 0
            else Step(to, at, other_to, other_at, bool(joined))
        )
        at, other_at, behind = to, other_to, max(0, behind - 1) if joined else behind + 1


def _next_common_edge(first: Letters, second: Letters, at: int, other_at: int, way: int) -> tuple[int, int] | None:
    """Take words from whichever text has given fewer letters, until both have given the same."""
    to, other_to = at + way, other_at + way
    origin, other_origin = first.edges[at], second.edges[other_at]
    while 0 <= to < len(first.edges) and 0 <= other_to < len(second.edges):
        ours = first.stream[origin : first.edges[to]] if way > 0 else first.stream[first.edges[to] : origin][::-1]
        edge = second.edges[other_to]
        theirs = second.stream[other_origin:edge] if way > 0 else second.stream[edge:other_origin][::-1]
        if ours == theirs:
            return to, other_to
        if theirs.startswith(ours):
            to += way
        elif ours.startswith(theirs):
            other_to += way
        else:
            break
    return None


class LetterIndex:
    """Finds the places at which `least` words of one text are letter for letter in another."""

    def __init__(self, sources: Sequence[Letters], least: int) -> None:
        self._sources, self._least, self._key_size = sources, least, 2 * least
        by_source = [np.array(source.keys(self._key_size), np.int64) for source in sources]
        keys = np.concatenate(by_source)
        order = np.argsort(keys, kind="stable")
        places = [np.column_stack([np.full(len(each), at), np.arange(len(each))]) for at, each in enumerate(by_source)]
        self._keys, self._places = keys[order], np.concatenate(places)[order]

    def seeds(self, query: Letters, before: int, most: int) -> Iterator[tuple[int, int, int]]:
        """Yield a source numbered below `before`, a word of the query and one of that source: `most` for each word."""
        keys = np.array(query.keys(self._key_size), np.int64)
        lows, highs = (np.searchsorted(self._keys, keys, side).tolist() for side in ("left", "right"))
        for word, (low, high) in enumerate(zip(lows, highs, strict=True)):
            if low < high and self._places[low, 0] < before:
                places = self._places[low : min(high, low + _TRIES_PER_SEED * most)].tolist()
                hits = (
                    (at, word, there) for at, there in places if at < before and self._agree(query, word, at, there)
                )
                yield from islice(hits, most)

    def _agree(self, query: Letters, word: int, number: int, source_word: int) -> bool:
        source, start = self._sources[number], query.edges[word]
        size = min(query.size(word, self._least), source.size(source_word, self._least))
        run = query.stream[start : start + size]
        return len(run) == size and source.stream.startswith(run, source.edges[source_word])
