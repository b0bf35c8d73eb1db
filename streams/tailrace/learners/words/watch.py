"""What happens as each document arrives: phrases are learned, echoes marked, and surges become stories."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array
from tailrace.learners.words.arrays import Hashes, Ids, Mask
from tailrace.learners.words.echoes import Echoes, Hearing, find_echoes
from tailrace.learners.words.history import History
from tailrace.learners.words.phrases import LONGEST, Lexicon, Pairs, Proposal, count_pairs, lexicon_of, weave
from tailrace.learners.words.quoting import Quoting
from tailrace.learners.words.results import Story
from tailrace.learners.words.stories import Stories
from tailrace.learners.words.surges import Surges, count_terms
from tailrace.learners.words.timeline import WITNESSES, Timeline
from tailrace.learners.words.vocabulary import Vocabulary

_MOST_DISORDER = 5
"""By how many periods the stream must go back before it is followed."""


_MOST_FINDINGS = 32
"""How many new phrases, and how many surging terms, one document can bring."""


class Watch:
    """It counts in one period at a time: the one that the stream has reached."""

    def __init__(self, vocabulary: Vocabulary, history: History, quoting: Quoting, timeline: Timeline) -> None:
        self._vocabulary, self._history, self._quoting, self._timeline = vocabulary, history, quoting, timeline
        self._period: int | None = None
        self._alerts = 0
        self._due, self._proposals = np.empty(_MOST_FINDINGS, np.int32), np.empty((_MOST_FINDINGS, 3), np.int32)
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

    def read(
        self, ids: Ids, spans: Ids, source: str | None, false_alarms: float
    ) -> tuple[Ids, int, list[int], list[Proposal]]:
        """Return a document's terms with echoes marked, its worth, the terms now past the bar, and its new phrases."""
        vocabulary, surges, size = self._vocabulary, self._surges, len(self._vocabulary.words)
        surges.reserve(size)
        marked = np.empty(LONGEST * len(ids), np.int32)
        terms, worth, due, phrases = _read(
            ids,
            spans,
            lexicon_of(vocabulary),
            self._echoes.next_document(len(ids), size, source),
            (surges.terms.data, surges.volumes, surges.past_volume, surges.bar(false_alarms)),
            self._pairs.table_for(len(ids)),
            (marked, self._due, self._proposals),
        )
        proposals = [Proposal(*row) for row in self._proposals[:phrases].tolist()] if phrases else []
        return marked[:terms], worth, self._due[:due].tolist() if due else [], proposals

    def mark(self, ids: Ids, spans: Ids, source: str | None) -> Ids:
        """Return the terms of a document that comes too late to be counted, with echoes marked."""
        lexicon, size = lexicon_of(self._vocabulary), len(self._vocabulary.words)
        self._surges.reserve(size)
        terms, _ = weave(ids, spans, lexicon)
        marked = np.empty_like(terms)
        find_echoes(terms, lexicon, self._echoes.next_document(len(ids), size, source), self._surges.terms.data, marked)
        return marked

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


@kernel
def _read(
    ids: Ids,
    spans: Ids,
    lexicon: Lexicon,
    hearing: Hearing,
    surges: tuple[Array, Array, float, float],
    pairs: Hashes,
    out: tuple[Ids, Ids, Ids],
) -> tuple[int, int, int, int]:
    """The four steps share one call, which costs as much as any of them."""
    (rates, volumes, past, bar), (marked, due, proposals) = surges, out
    terms, heads = weave(ids, spans, lexicon)
    fresh = find_echoes(terms, lexicon, hearing, rates, marked)
    surging = count_terms(terms, fresh, rates, volumes, past, bar, due)
    _, _, roles, _, uses = lexicon
    worth = 0  # For how many terms this is the 2nd, 4th, 8th... document of the period.
    for position in np.flatnonzero(fresh):
        term, documents = terms[position], int(rates[terms[position]].now)
        worth += (documents > 1) & (documents & (documents - 1) == 0)
        uses[term] += roles[term] > 1
    return len(terms), worth, surging, count_pairs(terms, heads, fresh, lexicon, pairs, rates, volumes[0], proposals)
