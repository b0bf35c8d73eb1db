"""What happens as each document arrives: phrases are learned, echoes marked, and surges become stories."""

from typing import NamedTuple

from tailrace.core.state import State
from tailrace.learners.words.arrays import Ids, Mask
from tailrace.learners.words.echoes import Echoes
from tailrace.learners.words.history import History
from tailrace.learners.words.phrases import Pairs, Proposal, weave
from tailrace.learners.words.quoting import Quoting
from tailrace.learners.words.results import Story
from tailrace.learners.words.stories import Stories
from tailrace.learners.words.surges import Surges
from tailrace.learners.words.timeline import WITNESSES, Timeline
from tailrace.learners.words.tokens import Tokens
from tailrace.learners.words.vocabulary import Vocabulary

_MOST_DISORDER = 5
"""By how many periods the stream must go back before it is followed."""


class Reading(NamedTuple):
    terms: Ids
    marked: Ids
    """The terms with `ECHO` added to those that are no evidence of their own."""
    phrases: list[Proposal]
    due: list[int]
    """The terms that are now past the bar."""


class Watch:
    """It counts in one period at a time: the one that the stream has reached."""

    def __init__(self, vocabulary: Vocabulary, history: History, quoting: Quoting, timeline: Timeline) -> None:
        self._vocabulary, self._history, self._quoting, self._timeline = vocabulary, history, quoting, timeline
        self._period: int | None = None
        self._alerts = 0
        self._echoes, self._pairs, self._surges = Echoes(), Pairs(), Surges(timeline.length)
        self.stories = Stories(self._surges, vocabulary, quoting, timeline)

    def follow(self, number: int) -> None:
        """Move on to the period of the latest document, if those before it agree."""
        if number == self._period or len(self._timeline.recent) < WITNESSES:
            return
        first, _, last = sorted(map(self._timeline.period_of, self._timeline.recent))
        if self._period is None:
            self._period = self._timeline.present()
        elif first > self._period or last < self._period - _MOST_DISORDER:
            self.stories.end_period()
            self._surges.start_period(self._period, first)
            self._echoes.start_period()
            self._period, self._pairs, self._alerts = first, Pairs(), 0

    def read(self, ids: Ids, tokens: Tokens, source: str | None, false_alarms: float) -> Reading:
        vocabulary, surges = self._vocabulary, self._surges
        surges.reserve(len(vocabulary.words))
        woven, rates = weave(ids, tokens.spans, vocabulary), surges.terms.used
        fresh, marked = self._echoes.find(woven.terms, vocabulary, rates, source)
        due = surges.count(woven.terms, fresh, false_alarms)
        return Reading(woven.terms, marked, self._pairs.count(woven, fresh, vocabulary, rates, surges.volumes[0]), due)

    def mark(self, ids: Ids, tokens: Tokens, source: str | None) -> Ids:
        """Return the terms of a document that comes too late to be counted, with its echoes marked."""
        self._surges.reserve(len(self._vocabulary.words))
        terms = weave(ids, tokens.spans, self._vocabulary).terms
        return self._echoes.find(terms, self._vocabulary, self._surges.terms.used, source)[1]

    def adopt(self, phrase: int, documents: int) -> None:
        self._surges.reserve(len(self._vocabulary.words))
        term = self._surges.terms.data[phrase]
        term["now"], term["is_new_phrase"] = documents, 1

    def tell(self, due: list[int], time: int, false_alarms: float, max_alerts: int) -> list[Story]:
        """Return the new stories among a document's surging terms."""
        surges, bar, stories = self._surges, self._surges.bar(false_alarms), []
        if self._period is None or self._alerts >= max_alerts:
            return []
        for term in due:
            if surges.terms.data["is_new_phrase"][term]:
                surges.recall(term, self._history.rate_of(self._quoting.words_of(term), self._vocabulary.roles))
        for term in sorted(due, key=lambda term: -surges.of(term).surprise):
            still_due = not surges.terms.data["quiet_for"][term] and surges.of(term).surprise > bar
            if still_due and self._alerts < max_alerts and (story := self.stories.tell(term, self._period, time, bar)):
                self._alerts += 1
                stories.append(story)
        return stories

    def forget(self, gone: Mask) -> None:
        self._echoes.forget(gone)
        self._surges.forget(gone)

    def _parts(self) -> dict[str, Echoes | Pairs | Surges | Stories]:
        return {"echoes": self._echoes, "pairs": self._pairs, "surges": self._surges, "stories": self.stories}

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return {"period": self._period, "alerts": self._alerts, **parts}

    def restore(self, state: State) -> None:
        self._period, self._alerts = state["period"], state["alerts"]
        for name, part in self._parts().items():
            part.restore(state[name])
