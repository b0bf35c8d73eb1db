"""Judging an open period against the history, which changes neither."""

from typing import NamedTuple

import numpy as np

from tailrace.learners.words import detectors
from tailrace.learners.words.arrays import CONTEXT, Floats, Ids
from tailrace.learners.words.detectors import Detector, SeriesName, Verdicts
from tailrace.learners.words.evidence import Evidence, Explanation
from tailrace.learners.words.history import History
from tailrace.learners.words.periods import MEASURES, ClosedPeriod, OpenPeriod
from tailrace.learners.words.quoting import EARLIEST, EXCERPTS, Quoting
from tailrace.learners.words.results import Change, Excerpt
from tailrace.learners.words.together import leads
from tailrace.learners.words.vectors import quantised
from tailrace.learners.words.vocabulary import Vocabulary

CHANGES_KEPT = 100
_ALWAYS_EXPLAINED = 25
_DOCUMENTS_TO_QUOTE_FROM = 60
_STAPLES, _STAPLE_EFFECT = 1000, 0.5
"""One word in so many is a staple of the stream. Every story moves it a little, so it must move this far."""


class Criteria(NamedTuple):
    detector: Detector
    series: SeriesName
    min_count: int
    min_effect: float
    false_alarms: float
    variance_factor: float
    max_alerts: int


class Review:
    """`closed` is the period as it would be kept if it closed now, and `restarted` the words that have changed."""

    def __init__(
        self,
        period: OpenPeriod,
        history: History,
        vocabulary: Vocabulary,
        quoting: Quoting,
        criteria: Criteria,
        window: int,
    ) -> None:
        self._period, self._history, self._words, self._criteria = period, history, vocabulary.words, criteria
        self._vocabulary, self._quoting = vocabulary, quoting
        self._depths = history.periods_since_change(len(vocabulary.words))
        self._evidence = self._gather_evidence(window)
        ids = np.flatnonzero(period.counts).astype(np.int32)
        space = period.space()
        self.closed = ClosedPeriod(
            number=period.number,
            documents=period.documents,
            tokens=period.tokens,
            ids=ids,
            counts=period.counts[ids],
            measures=history.measure(period, ids),
            vector_ids=space.ids,
            vectors=quantised(space.vectors[space.rows]),
            centre=space.centre,
            tested=0,
            changes=[],
        )
        verdicts = self._judge()
        self._record(verdicts)
        # The paper's valley and variance rules have no memory of a change.
        self.restarted = verdicts.words[verdicts.changed & (criteria.detector in ("calibrated", "mean-shift"))]

    def _gather_evidence(self, window: int) -> Evidence:
        frequent = np.flatnonzero(self._period.counts >= self._criteria.min_count)
        depths = np.zeros_like(self._depths)
        depths[frequent] = 1 + self._depths[frequent]
        samples = [self._period.sample.shuffled(), *(sample.tokens for sample in reversed(self._history.samples))]
        return Evidence(samples, depths, self._vocabulary, window)

    def _judge(self) -> Verdicts:
        criteria = self._criteria
        if criteria.detector == "calibrated":
            words = self._evidence.comparable(criteria.min_count)
            verdicts = detectors.calibrated(self._evidence, words, criteria.false_alarms, criteria.min_effect)
            staples = self._vocabulary.commonest(len(self._vocabulary) // _STAPLES)
            verdicts.changed[np.isin(words, staples) & (verdicts.effects < _STAPLE_EFFECT)] = False
            return verdicts
        ids = self.closed.ids
        words = ids[(self.closed.counts >= criteria.min_count) & (self._vocabulary.roles[ids] != CONTEXT)]
        series = self._series(criteria.series, words)
        if criteria.detector == "valley":
            return detectors.valley(words, series)
        if criteria.detector == "variance":
            return detectors.variance(words, series, criteria.variance_factor)
        series[np.arange(series.shape[1])[::-1] > self._depths[words, None]] = np.nan
        either_way = criteria.series == "frequency"
        return detectors.mean_shift(words, series, criteria.false_alarms, either_way, self._history.seed)

    def _series(self, measure: str, words: Ids) -> Floats:
        return np.column_stack([period.measure(measure, words) for period in (*self._history.periods, self.closed)])

    def _record(self, verdicts: Verdicts) -> None:
        closed, criteria = self.closed, self._criteria
        places = np.searchsorted(closed.ids, verdicts.words)
        closed.measures[places, MEASURES.index("score")] = verdicts.scores
        closed.measures[places, MEASURES.index("effect")] = verdicts.effects
        closed.tested = len(places)
        top = np.lexsort((-verdicts.scores, ~verdicts.changed))[:CHANGES_KEPT]
        series = self._series("effect" if criteria.detector == "calibrated" else criteria.series, verdicts.words[top])
        words, changed = verdicts.words[top].tolist(), verdicts.changed[top].tolist()
        explained = words[: max(_ALWAYS_EXPLAINED, sum(changed))]
        explanations = {word: self._evidence.explain(word) for word in explained}
        by_effect = verdicts.words[top[: sum(changed)]][
            np.argsort(-verdicts.effects[top[: sum(changed)]], kind="stable")
        ]
        lead_of = self._leads({word: explanations[word] for word in by_effect.tolist()})
        alerts = 0
        for word, index, before, after in zip(words, top, detectors.previous(series), series[:, -1], strict=True):
            gained, lost = explanations.get(word, Explanation([], []))
            is_news = lead_of.get(word) == word and not self._goes_on(word, self._spell(gained))
            alert = is_news and alerts < criteria.max_alerts
            alerts += alert
            examples = self._examples(word, gained, lost, alert) if word in explanations else []
            change = Change(
                word=self._words[word],
                score=round(float(verdicts.scores[index]), 4),
                count=self._period.count(word),
                effect=round(float(verdicts.effects[index]), 4),
                alert=alert,
                before=None if np.isnan(before) else round(float(before), 4),
                after=round(float(after), 4),
                gained=self._spell(gained),
                lost=self._spell(lost),
                example=examples[-1].text if examples else "",
                examples=examples,
                story=self._words[lead_of[word]] if word in lead_of else None,
            )
            closed.changes.append(change)
        closed.changes.sort(key=lambda change: -change.score)

    def _leads(self, changed: dict[int, Explanation]) -> dict[int, int]:
        if self._criteria.detector != "calibrated":
            return {word: word for word in changed}
        return leads(changed, self._period.number, self._quoting)

    def _examples(self, word: int, gained: list[int], lost: list[int], alert: bool) -> list[Excerpt]:
        quoting, number = self._quoting, self._period.number
        if not alert:
            return quoting.excerpts(word, quoting.documents(word, number, number, 10), gained, 1)
        now, before = (
            quoting.documents(word, *span, _DOCUMENTS_TO_QUOTE_FROM)
            for span in [(number, number), (EARLIEST, number - 1)]
        )
        after = quoting.excerpts(word, now, gained, EXCERPTS - 1)
        return quoting.excerpts(word, before, lost, 1) + after if after else []

    def _goes_on(self, word: int, gained: list[str]) -> bool:
        """Say whether this is the rest of a change that began part-way through the period before, and alerted then."""
        if self._criteria.detector != "calibrated":
            return False
        alerted = (change for change in self._history.periods[-1].changes if change.alert)
        return any(change.word == self._words[word] and set(change.gained) & set(gained) for change in alerted)

    def _spell(self, ids: list[int]) -> list[str]:
        return [self._words[word] for word in ids]
