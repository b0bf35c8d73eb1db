"""Finding a term in the documents that are kept, and quoting them."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tailrace.learners.words.archive import Archive, around, position_of
from tailrace.learners.words.arrays import GAP, Ids
from tailrace.learners.words.phrases import lexicon_of, weave
from tailrace.learners.words.reader import Reader
from tailrace.learners.words.results import Excerpt
from tailrace.learners.words.timeline import Timeline
from tailrace.learners.words.vocabulary import Vocabulary

EXCERPTS = 3
_LONGEST_QUOTED_WHOLE = 400
EARLIEST = -(1 << 62)
_LONGEST_SENTENCE = 800
"""Only a longer one is clipped, since what is cut off may be its "not"."""
_DOCUMENTS_READ = 16
_PASSAGE = 25
"""In words on each side."""
_SENTENCE_END = re.compile(
    r"""(?<![A-Z])(?<!\b[MD][rs])(?<!\bMrs)[.!?]["”')]*\s+(?![a-z])"""  # Not the dot of an initial or a title.
    r"|[\u3002\uff01\uff1f]|\n\s*\n|</p>"
    r"|\A[^\n.!?]*+\n(?=[A-Z])"  # A headline. Any other line may have been wrapped.
)
_STRETCH = re.compile(rf"\S.{{0,{_LONGEST_SENTENCE - 1}}}(?!\S)|\S{{1,{_LONGEST_SENTENCE}}}", re.DOTALL)


class Quoting:
    def __init__(self, archive: Archive, vocabulary: Vocabulary, reader: Reader, timeline: Timeline) -> None:
        self._archive, self._vocabulary, self._reader, self._timeline = archive, vocabulary, reader, timeline

    def words_of(self, term: int) -> Ids:
        if self._vocabulary.roles[term] <= 1:
            return np.array([term], np.int32)
        return self.ids_of(self._vocabulary.words[term])

    def ids_of(self, text: str) -> Ids:
        return self._vocabulary.look_up(self._reader.read(text).hashes)[0]

    def documents(self, term: int, first_period: int, last_period: int, most: int = _DOCUMENTS_READ) -> list[int]:
        """Return the archive's rows for a term, newest first."""
        words = self.words_of(term)
        return [] if GAP in words else self._archive.having(words, first_period, last_period, most)

    def words(self, row: int) -> Ids:
        return self._archive.words(row)

    def text(self, row: int) -> str:
        return self._archive.written(row).text

    def holds(self, text: str, words: Ids) -> bool:
        return position_of(words, self.ids_of(text)) != GAP

    def spelling(self, row: int, first: int, last: int) -> str | None:
        """Return a run of a document's words as a phrase, unless punctuation parts them."""
        tokens = self._reader.read(self.text(row))
        joined = (tokens.spans[first:last, 1] == tokens.spans[first + 1 : last + 1, 2]).all()
        return tokens.phrase(first, last) if joined else None

    def terms(self, row: int, words: Ids) -> Ids:
        """Return the words and phrases of a document's passages about `words`. A long text is about many things."""
        passages = around(words, self._archive.words(row), _PASSAGE)
        return weave(passages, np.zeros((len(passages), 3), np.int32), lexicon_of(self._vocabulary))[0]

    def excerpts(self, term: int, rows: Sequence[int], telling: Sequence[int], most: int = EXCERPTS) -> list[Excerpt]:
        """Quote the documents that have the most `telling` words, the first counting most. Ties go to the first row."""
        worth, words = {word: 1 / (2 + rank) for rank, word in enumerate(telling)}, self.words_of(term)
        excerpts: dict[str, Excerpt] = {}
        for row in sorted(
            rows, key=lambda row: -sum(map(worth.__getitem__, sorted(worth.keys() & self._near(words, row))))
        ):
            written = self._archive.written(row)
            stored = self._archive.words(row)
            if found := self._cut(written.text, words, position_of(words, stored) / len(stored)):
                text, clipped = found
                period = self._timeline.label(written.period)
                excerpts.setdefault(text, Excerpt(written.id, text, written.time, period, clipped))
            if len(excerpts) == most:
                break
        return list(excerpts.values())

    def _near(self, words: Ids, row: int) -> set[int]:
        stored = self._archive.words(row)
        position = position_of(words, stored)
        return set(stored[max(0, position - 12) : position + 12].tolist())

    def _cut(self, text: str, words: Ids, about: float) -> tuple[str, tuple[bool, bool]] | None:
        """Return a short text whole, and of a long one the sentence with these words, which lie `about` so far in."""
        if len(text) <= _LONGEST_QUOTED_WHOLE:
            return text.strip(), (False, False)
        middle = round(about * len(text))
        for reach in (2 * _LONGEST_QUOTED_WHOLE + len(text) // 30, len(text)):
            start, end = max(0, middle - reach), middle + reach
            cuts = [found.end() for found in _SENTENCE_END.finditer(text, start, end)]
            cuts = [0] * (start == 0) + cuts + [len(text)] * (end >= len(text))
            stretches = (found for span in pairwise(cuts) for found in _STRETCH.finditer(text, *span))
            for stretch in sorted(stretches, key=lambda found: max(found.start() - middle, middle - found.end())):
                if self.holds(stretch[0], words):
                    before, after = text[stretch.pos : stretch.start()], text[stretch.end() : stretch.endpos]
                    return stretch[0].strip(), (bool(before.strip()), bool(after.strip()))
        return None
