"""Answering questions about one term."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tailrace.core.errors import NotFound
from tailrace.learners.words.arrays import CONTEXT, END, Ids
from tailrace.learners.words.evidence import Evidence
from tailrace.learners.words.history import History
from tailrace.learners.words.periods import MEASURES, USES_FOR_A_VECTOR, ClosedPeriod, OpenPeriod
from tailrace.learners.words.quoting import EARLIEST, Quoting
from tailrace.learners.words.results import Change, Contexts, Neighbour, Neighbourhood, Point
from tailrace.learners.words.vocabulary import Vocabulary

Period = OpenPeriod | ClosedPeriod
_DOCUMENTS_COMPARED = 80
_BEYOND_CHANCE = 3
"""In standard deviations."""


@dataclass(frozen=True)
class Inquiry:
    term: int
    periods: Mapping[str, Period]
    """By name, oldest first."""
    vocabulary: Vocabulary
    quoting: Quoting

    @property
    def word(self) -> str:
        return self.vocabulary.words[self.term]

    def neighbours(self, label: str | None, n: int, since: str | None) -> Neighbourhood:
        counts = {each: self.periods[each].count(self.term) for each in ([label] if label else self.periods)}
        found = next((each for each in reversed(counts) if counts[each] >= USES_FOR_A_VECTOR), None)
        if found is None:
            most = max(counts.values(), default=0)
            where = f"{most} in period {label}" if label else f"at most {most} in any period kept"
            needed = f"a vector takes {USES_FOR_A_VECTOR} uses in a period"
            raise NotFound(f"{self.word!r} is too rare: {needed}, and it has {where}")
        period = self.periods[found]
        nearest = self._nearest(period, n)
        risen = self._risen(nearest, self.periods[since], period) if since else set()
        words = self.vocabulary.words
        neighbours = [Neighbour(words[other], round(cosine, 4), other in risen) for other, cosine in nearest.items()]
        return Neighbourhood(self.word, found, isinstance(period, OpenPeriod), counts[found], neighbours)

    def _nearest(self, period: Period, n: int) -> dict[int, float]:
        """Function words are neighbours only of their like, and a phrase is none of its own words."""
        space, roles = period.space(), self.vocabulary.roles
        similarities = space.similarities(self.term)
        fitting = np.flatnonzero((similarities > 0) & ((roles[space.ids] == CONTEXT) <= (roles[self.term] == CONTEXT)))
        own, nearest = set(self.quoting.words_of(self.term).tolist()), dict[int, float]()
        for place in fitting[np.argsort(-similarities[fitting], kind="stable")]:
            if own.isdisjoint(self.quoting.words_of(other := int(space.ids[place])).tolist()):
                nearest[other] = float(similarities[place])
            if len(nearest) == n:
                break
        return nearest

    def _risen(self, nearest: Mapping[int, float], earlier: Period, period: Period) -> set[int]:
        """Neighbours shuffle by chance. One is new only if the word has changed, and has come much closer to it."""
        between = [each for each in self.periods.values() if earlier.number < each.number <= period.number]
        if earlier.count(self.term) < USES_FOR_A_VECTOR or not any(map(self._change, between)):
            return set()
        space = earlier.space()
        before = dict(zip(space.ids.tolist(), space.similarities(self.term).tolist(), strict=True))
        margin = _BEYOND_CHANCE / math.sqrt(len(space.centre))
        return {other for other, cosine in nearest.items() if cosine - before.get(other, 0) > margin}

    def _change(self, period: Period) -> Change | None:
        changes = period.changes if isinstance(period, ClosedPeriod) else []
        return next((each for each in changes if each.word == self.word and (each.alert or each.story)), None)

    def points(self, history: History) -> list[Point]:
        ids = np.array([self.term], np.int32)
        points = []
        for label, period in self.periods.items():
            count, values = period.count(self.term), []
            if count and isinstance(period, OpenPeriod):
                values = history.measure(period, ids)[0].tolist()
            elif count and isinstance(period, ClosedPeriod):
                values = [period.measure(name, ids).item() for name in MEASURES]
            known = {
                name: round(value, 4) for name, value in zip(MEASURES, values, strict=False) if not math.isnan(value)
            }
            changed = self._change(period) is not None
            points.append(Point(label, isinstance(period, OpenPeriod), count, **known, changed=changed))
        return points

    def contexts(self, label: str | None, window: int) -> Contexts:
        used = [each for each, period in self.periods.items() if period.count(self.term)]
        if not (label or used):
            raise NotFound(f"{self.word!r} was not used in any period kept")
        label = label or used[-1]
        quoting, number, words = self.quoting, self.periods[label].number, self.vocabulary.words
        now = quoting.documents(self.term, number, number, _DOCUMENTS_COMPARED)
        before = quoting.documents(self.term, EARLIEST, number - 1, 2 * _DOCUMENTS_COMPARED)
        depths = np.zeros(len(words), np.int32)
        depths[self.term] = 2
        evidence = Evidence([self._joined(now), self._joined(before)], depths, self.vocabulary, window)
        change = self._change(self.periods[label])
        gained, lost = evidence.explain(self.term, 1 if change else _BEYOND_CHANCE)
        more, less = (
            (change.gained, change.lost) if change else ([words[each] for each in ids] for ids in (gained, lost))
        )
        earlier, within = quoting.excerpts(self.term, before, lost), quoting.excerpts(self.term, now, gained)
        return Contexts(self.word, label, more, less, earlier, within)

    def _joined(self, rows: Sequence[int]) -> Ids:
        words, end = self.quoting.words_of(self.term), np.array([END], np.int32)
        return np.concatenate([end, *(part for row in rows for part in (self.quoting.terms(row, words), end))])
