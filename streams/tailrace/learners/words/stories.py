"""Turning terms that surge into stories: one for all the terms that share their documents."""

import math
from collections import Counter
from collections.abc import Sequence

import msgspec

from tailrace.core.state import State
from tailrace.learners.words.arrays import CONTEXT, GAP
from tailrace.learners.words.coverage import Coverage
from tailrace.learners.words.quoting import Quoting
from tailrace.learners.words.results import Story
from tailrace.learners.words.surges import FEWEST_DOCUMENTS, Surge, Surges
from tailrace.learners.words.timeline import Timeline
from tailrace.learners.words.vocabulary import Vocabulary

MOST_TERMS = 12
SHARED = 0.5
"""The share of a term's documents that puts it in a story."""
_STORIES_KEPT = 500
_QUIET_PERIODS = 3
_COMPANION_SURPRISE = 5
_NEW = 40
"""A term that is used so many times as often as expected is as good as new."""
_WEAK = 1 / 3
"""The worth of a document that is weak evidence, towards the fewest that a story takes and towards its score."""
_MANY_DOCUMENTS = FEWEST_DOCUMENTS / _WEAK
_NAMES_TRIED = 5
_PHRASE_WORTH = 1.5


class Stories:
    def __init__(self, surges: Surges, vocabulary: Vocabulary, quoting: Quoting, timeline: Timeline) -> None:
        self._surges, self._vocabulary, self._quoting, self._timeline = surges, vocabulary, quoting, timeline
        self.told: dict[int, Story] = {}
        """By number, from 1."""
        self._leads: dict[int, tuple[int, float]] = {}
        """For each story of this period or the one before: its term, and the worth of that term's documents."""

    def tell(self, term: int, period: int, time: int, bar: float) -> Story | None:
        """Return the new story that a surging term begins, unless it is part of one that has been told."""
        first_period = period - bool(self._surges.of(term).documents > self._surges.terms.data["now"][term])
        coverage = Coverage.read(term, self._quoting.documents(term, first_period, period + 1), self._quoting)
        if (number := self._story_of(term, coverage)) in self.told:
            self._join(number, [term])
            return None
        share, weight = self._worth(term, coverage)
        surge = self._surges.of(term, share, weight)
        if surge.documents < FEWEST_DOCUMENTS / weight or self._surges.of(term, share).surprise <= bar:
            return None
        terms = self._companions(term, coverage)
        named = [self._named(each, coverage.of(each)) for each in terms[:_NAMES_TRIED] if coverage.shared[each]]
        _, name, lead = max(named, key=lambda each: each[0], default=(0, self._vocabulary.words[term], term))
        examples = self._quoting.excerpts(lead, coverage.of(lead).rows, terms)
        number = max(self.told, default=0) + 1
        self.told[number] = Story(name, [name], self._timeline.label(period), time, *_figures(surge), examples)
        self._leads[number] = term, weight
        self.told.pop(number - _STORIES_KEPT, None)
        self._join(number, terms)
        return self.told[number]

    def _named(self, term: int, coverage: Coverage) -> tuple[float, str, int]:
        """A name tells more the more documents have it and the rarer it was, and if it is a phrase."""
        vocabulary = self._vocabulary
        name = coverage.name(lambda word: vocabulary.roles[word] != CONTEXT and not vocabulary.is_tag[word])
        name = name or vocabulary.words[term]
        worth = len(coverage.rows) * -math.log(self._surges.rate(term))
        return worth * (_PHRASE_WORTH if " " in name else 1), name, term

    def _story_of(self, term: int, coverage: Coverage) -> int:
        """Return the number of the running story that has most of a term's documents, or has it in another form."""
        table = self._surges.terms.used
        stem = self._vocabulary.words[term].lstrip("#").removesuffix("s").removesuffix("'")
        forms = self._quoting.ids_of(f"{stem} {stem}s {stem}'s #{stem} #{stem}s" if " " not in stem else "")
        tag = self._quoting.ids_of(f"#{stem.replace(' ', '')}")[:1]
        if alike := [each for each in [*forms, *tag] if each != GAP and table["quiet_for"][each]]:
            return int(table["story"][alike[0]])
        running = set(table["quiet_for"].nonzero()[0].tolist())
        shares = Counter(
            number
            for terms in coverage.terms
            for number in sorted({int(table["story"][each]) for each in terms & running})
        )
        return next((number for number, shared in shares.most_common(1) if shared > SHARED * len(coverage.rows)), 0)

    def _worth(self, term: int, coverage: Coverage) -> tuple[float, float]:
        """Return the share of a term's uses that are no label, and what each is worth.

        A familiar word's documents are weak evidence, unless they are few and clearly related. So are a tag's, since
        campaigns and chats have one too, unless its plain word is new.
        """
        if self._vocabulary.is_tag[term]:
            plain = self._quoting.ids_of(self._vocabulary.words[term][1:]).tolist()
            return 1.0, 1.0 if any(word != GAP and _is_new(self._surges.of(word)) for word in plain) else _WEAK
        if len(coverage.rows) < 3:
            return 1.0, 1.0
        share = 1 - coverage.labelled_share()
        surge = self._surges.of(term, share)
        is_strong = _is_new(surge) or (surge.documents < _MANY_DOCUMENTS and self._are_related(coverage))
        return share, 1.0 if is_strong else _WEAK

    def _are_related(self, coverage: Coverage) -> bool:
        length, roles = sum(map(len, coverage.terms)) / len(coverage.rows), self._vocabulary.roles
        return coverage.is_coherent(lambda word: min(1, self._surges.rate(word) * length) * (roles[word] == 1))

    def _companions(self, term: int, coverage: Coverage) -> list[int]:
        """Return the term and those that surge with it, the most surprising first."""
        quiet_for, roles, documents = self._surges.terms.data["quiet_for"], self._vocabulary.roles, len(coverage.rows)
        surprises = {term: self._surges.of(term).surprise}
        for other, shared in coverage.shared.items():
            if shared >= max(2, documents / 4) and roles[other] != CONTEXT and not quiet_for[other]:
                surge = self._surges.of(other)
                if surge.surprise > _COMPANION_SURPRISE and shared >= SHARED * min(surge.documents, documents):
                    surprises[other] = surge.surprise
        return sorted(surprises, key=lambda each: -surprises[each])[:MOST_TERMS]

    def _join(self, number: int, terms: Sequence[int]) -> None:
        table, story = self._surges.terms.used, self.told[number]
        table["story"][terms], table["quiet_for"][terms] = number, _QUIET_PERIODS
        spelled = dict.fromkeys([*story.terms, *(self._vocabulary.words[term] for term in terms)])
        self.told[number] = msgspec.structs.replace(story, terms=list(spelled)[:MOST_TERMS])

    def current(self) -> dict[int, Story]:
        """Return the stories, each with the figures of its height so far."""
        stories = dict(self.told)
        for number, (term, weight) in self._leads.items():
            count, expected, score = _figures(self._surges.of(term, weight=weight))
            is_its_term = self._surges.terms.data["story"][term] == number
            if is_its_term and number in stories and score > stories[number].score:
                stories[number] = msgspec.structs.replace(stories[number], count=count, expected=expected, score=score)
        return stories

    def end_period(self) -> None:
        self.told = self.current()
        quiet_for = self._surges.terms.data["quiet_for"]
        self._leads = {number: lead for number, lead in self._leads.items() if quiet_for[lead[0]] == _QUIET_PERIODS}

    def erase(self, document_id: str) -> None:
        for number, story in self.told.items():
            if len(kept := [each for each in story.examples if each.id != document_id]) < len(story.examples):
                self.told[number] = msgspec.structs.replace(story, examples=kept)

    def state(self) -> State:
        return {
            "told": msgspec.to_builtins(list(self.told.items())),
            "leads": msgspec.to_builtins(list(self._leads.items())),
        }

    def restore(self, state: State) -> None:
        self.told = dict(msgspec.convert(state["told"], list[tuple[int, Story]]))
        self._leads = dict(msgspec.convert(state["leads"], list[tuple[int, tuple[int, float]]]))


def _is_new(surge: Surge) -> bool:
    return surge.documents >= max(2, _NEW * surge.expected)


def _figures(surge: Surge) -> tuple[int, float, float]:
    return surge.documents, round(surge.expected, 4), round(surge.surprise / math.log(10), 2)
