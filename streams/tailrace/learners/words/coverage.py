"""What the documents of one surging term have in common."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Self

from tailrace.learners.words.archive import position_of
from tailrace.learners.words.arrays import GAP
from tailrace.learners.words.phrases import LONGEST
from tailrace.learners.words.quoting import Quoting

_FIXED_SHARE = 0.6
_FRAME = 3
_COHERENCE = 3
# As in "VIDEO: ..." and "RT @name: Today's cartoon: ...".
_LABEL = re.compile(r"(?:RT @\w+:)?([^:.?!]{1,40}):\s")


class Coverage:
    """The kept documents that have a term, newest first."""

    def __init__(self, term: int, terms_by_row: dict[int, set[int]], quoting: Quoting) -> None:
        self.rows, self.terms, self._quoting = list(terms_by_row), list(terms_by_row.values()), quoting
        self._words = quoting.words_of(term)
        self._starts = [position_of(self._words, quoting.words(row)) for row in self.rows]

    @classmethod
    def read(cls, term: int, rows: Sequence[int], quoting: Quoting) -> Self:
        words = quoting.words_of(term)
        return cls(term, {row: set(quoting.terms(row, words).tolist()) - {GAP} for row in rows}, quoting)

    def of(self, term: int) -> "Coverage":
        """Narrow it to the documents that have another term too."""
        having = {row: terms for row, terms in zip(self.rows, self.terms, strict=True) if term in terms}
        return Coverage(term, having, self._quoting)

    @cached_property
    def shared(self) -> Counter[int]:
        """Say how many of the documents have each term."""
        return Counter(chain.from_iterable(self.terms))

    @cached_property
    def _beside(self) -> Counter[tuple[int, int]]:
        """Count how often each word stands at each small offset from the term's first."""
        beside = Counter[tuple[int, int]]()
        for row, start in zip(self.rows, self._starts, strict=True):
            first, end = max(0, start - _FRAME), start + len(self._words) + _FRAME
            beside.update(enumerate(self._quoting.words(row)[first:end].tolist(), first - start))
        return beside

    def labelled_share(self) -> float:
        """Return the share of the documents that the term heads, as the name of a column does."""
        found = (_LABEL.match(self._quoting.text(row)) for row in self.rows)
        labels = Counter(label[1].casefold() for label in found if label)
        headed = sum(times for label, times in labels.items() if times > 2 and self._quoting.holds(label, self._words))
        return headed / len(self.rows)

    def is_coherent(self, share_of: Callable[[int], float]) -> bool:
        """Say whether the documents share more words than unrelated ones would, the term's fixed frame apart."""
        framing = {word for (_, word), times in self._beside.items() if times >= _FIXED_SHARE * self.shared[word]}
        others, evidence = len(self.rows) - 1, 0.0
        for word, documents in self.shared.items():
            if documents > 1 and word not in framing and (share := share_of(word)):
                chance = math.log(math.comb(others, documents - 1)) + (documents - 1) * math.log(share)
                evidence += max(0.0, -chance - math.log(len(self.shared)))
        return evidence > _COHERENCE

    def name(self, is_subject: Callable[[int], bool]) -> str | None:
        """Return the term with the words that nearly always stand next to it, as "Paula" does to "Deen"."""
        fixed = {
            offset: word
            for (offset, word), times in self._beside.items()
            if times >= max(3, _FIXED_SHARE * len(self.rows)) and word != GAP and is_subject(word)
        }
        first, last = 0, len(self._words) - 1
        while last - first < LONGEST - 1 and (last + 1 in fixed or first - 1 in fixed):
            first, last = (first, last + 1) if last + 1 in fixed else (first - 1, last)
        for row, start in zip(self.rows, self._starts, strict=True):
            run = self._quoting.words(row)[max(0, start + first) : start + last + 1].tolist()
            if run == [fixed.get(offset) for offset in range(first, last + 1)]:
                return self._quoting.spelling(row, start + first, start + last)
        return None
