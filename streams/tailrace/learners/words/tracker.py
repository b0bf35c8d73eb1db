"""The learner itself: documents in, stories as they arise and a report at the close of each period out."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import get_args

import numpy as np

from tailrace.core.errors import NotFound
from tailrace.core.state import State
from tailrace.learners.words.archive import Archive, Written
from tailrace.learners.words.arrays import GAP, Ids
from tailrace.learners.words.detectors import Detector, SeriesName
from tailrace.learners.words.history import History
from tailrace.learners.words.indexing import Index
from tailrace.learners.words.inquiry import Inquiry
from tailrace.learners.words.periods import ClosedPeriod, OpenPeriod
from tailrace.learners.words.phrases import Proposal, hash_of
from tailrace.learners.words.quoting import Quoting
from tailrace.learners.words.reader import Reader
from tailrace.learners.words.results import Contexts, Neighbourhood, Point, Report, Story
from tailrace.learners.words.review import Criteria, Review
from tailrace.learners.words.sample import Sample
from tailrace.learners.words.timeline import WITNESSES, PeriodLength, Timeline, to_milliseconds
from tailrace.learners.words.tokens import Tokens
from tailrace.learners.words.vocabulary import Vocabulary
from tailrace.learners.words.watch import Watch

_MOST_OPEN_PERIODS = 8
_COUNTS = [
    "tokens",
    "copied_tokens",
    "late_documents",
    "stray_documents",
    "evicted_words",
    "closed_periods",
    "erased_texts",
]


@dataclass(eq=False)
class WordTracker:
    """Follows every word and phrase through a stream of dated documents: which surge, and which change their use.

    Each period has a space of word vectors made by temporal random indexing (Basile and McGillivray, "Exploiting the
    Web for Semantic Change Detection", 2018). The arguments are the settings described in docs/words.md; `grace` is
    in seconds.

    >>> import datetime, random
    >>> rng = random.Random(1)
    >>> field = "barn grain owl cheese tail nest straw whiskers trap burrow cat hole".split()
    >>> desk = "click screen cable button cursor keyboard window scroll laptop pad menu drag".split()
    >>> tracker = WordTracker(period="year")
    >>> for year, home in [(1960, field), (1990, desk)]:
    ...     for topic in [field, desk] * 200:
    ...         words = rng.sample(topic, 6) + ["mouse"] * (topic is home and rng.random() < 0.3)
    ...         reports = tracker.learn_one(" ".join(words), datetime.date(year, 6, 1))
    >>> [report] = tracker.finish()
    >>> [(change.word, change.gained[0] in desk) for change in report.changes if change.alert]
    [('mouse', True)]
    >>> tracker.neighbours("mouse", "1960").neighbours[0].word in field
    True
    """

    period: PeriodLength = "month"
    _: KW_ONLY
    grace: float = 3600
    stop_words: Collection[str] = ()
    language: Collection[str] = ()
    window: int = 5
    dimensions: int = 256
    detector: Detector = "calibrated"
    series: SeriesName = "pointwise"
    min_count: int = 10
    min_effect: float = 0.04
    false_alarms: float = 0.01
    variance_factor: float = 2
    max_alerts: int = 50
    max_words: int = 50_000
    max_periods: int = 30
    sample_tokens: int = 2_000_000
    excerpt_bytes: int = 32 * 2**20
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("detector", get_args(Detector)), ("series", get_args(SeriesName))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        self._timeline = Timeline(self.period)
        self._reader = Reader(self.language, self.stop_words)
        self._vocabulary = Vocabulary(self.max_words, self._reader)
        self._history = History(self.dimensions, self.max_periods, self.sample_tokens, self.seed)
        self._archive = Archive(self.excerpt_bytes)
        self._quoting = Quoting(self._archive, self._vocabulary, self._reader, self._timeline)
        self._watch = Watch(self._vocabulary, self._history, self._quoting, self._timeline)
        self.raised: Sequence[Story] = ()
        """The stories that the last document began."""
        self._open: dict[int, OpenPeriod] = {}
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._provisional: tuple[object, ClosedPeriod] | None = None

    def learn_one(
        self, text: str, time: float | datetime.date, *, id: str | None = None, source: str | None = None
    ) -> list[Report]:
        """Learn a document of `time` (a date, or Unix milliseconds), and report the periods that this closes."""
        milliseconds = to_milliseconds(time) if isinstance(time, datetime.date) else int(time)
        number = self._timeline.period_of(milliseconds)
        tokens = self._reader.read(text)
        self._counts["tokens"] += len(tokens.hashes)
        self._provisional, self.raised = None, ()
        if self._history.has_closed(number):
            self._counts["late_documents"] += 1
            if number == self._history.periods[-1].number:
                self._learn_late(tokens, source)
            return []
        period = self._open.get(number) or self._start(number)
        self._timeline.recent.append(milliseconds)
        self._watch.follow(number)
        self._learn(period, Written(id, text, milliseconds, number), tokens, source)
        if len(self._open) == 1:
            return []
        return self._close([number for number in self._open if self._timeline.is_over(number, self.grace)])

    def _learn(self, period: OpenPeriod, written: Written, tokens: Tokens, source: str | None) -> None:
        """Count all of a document's words, and learn from those that are no copies."""
        words = self._encode(tokens)
        ids = words.copy()
        copied = period.copies.blank_copies(ids, self._vocabulary.hashes, self._vocabulary.uses)
        period.documents += 1
        self._counts["copied_tokens"] += copied
        if copied == len(ids):
            period.index.add(words, ids[:0], len(words))
            return
        terms, worth, due, phrases = self._watch.read(ids, tokens.spans, source, self.false_alarms)
        period.index.add(words, terms, len(words))
        period.sample.offer(terms)
        self._archive.keep(written, ids, worth)
        if due:
            self.raised = self._watch.tell(due, written.time, self.false_alarms, self.max_alerts)
        for phrase in phrases:
            self._adopt(phrase, tokens, period)

    def _learn_late(self, tokens: Tokens, source: str | None) -> None:
        """Add a document to the last period's sample, as evidence of earlier use. What was published stands."""
        ids = self._encode(tokens)
        if self._history.is_new_to_last_period(ids, self._vocabulary):
            self._history.samples[-1].offer(self._watch.mark(ids, tokens.spans, source))

    def _adopt(self, proposal: Proposal, tokens: Tokens, period: OpenPeriod) -> None:
        vocabulary = self._vocabulary
        if not vocabulary.has_room_for_phrase():
            self._evict(phrases=True)
        first, last, documents = proposal
        [phrase_hash] = hash_of(tokens.hashes[first : last + 1])
        phrase = vocabulary.enter(tokens.phrase(first, last), phrase_hash, last - first + 1)
        period.index.add(np.full(documents, phrase, np.int32), np.zeros(0, np.int32), 0)
        vocabulary.uses[phrase] = documents
        self._watch.adopt(phrase, documents)

    def finish(self) -> list[Report]:
        """Close every open period, because the stream has ended."""
        return self._close(list(self._open))

    def _encode(self, tokens: Tokens) -> Ids:
        vocabulary = self._vocabulary
        ids, missing = vocabulary.look_up(tokens.hashes)
        if missing:
            if not vocabulary.has_room(missing) and not vocabulary.has_room(len(np.unique(tokens.hashes[ids == GAP]))):
                self._counts["evicted_words"] += self._evict(phrases=False)
                ids, _ = vocabulary.look_up(tokens.hashes)
            vocabulary.add(tokens, ids)
        return ids

    def _evict(self, phrases: bool) -> int:
        for period in self._open.values():
            period.index.settle()
        gone = self._vocabulary.evict(phrases)
        for forget in (self._history.forget, self._archive.forget, self._watch.forget):
            forget(gone)
        for period in self._open.values():
            period.forget(gone)
        return int(gone.sum())

    def _start(self, number: int) -> OpenPeriod:
        if len(self._open) == _MOST_OPEN_PERIODS:
            smallest = min(self._open.values(), key=lambda period: (period.documents, -period.number))
            self._counts["stray_documents"] += self._open.pop(smallest.number).documents
        index = Index(self.dimensions, self.window, self._vocabulary)
        self._open[number] = OpenPeriod(number, index, Sample(self.sample_tokens, self.seed))
        return self._open[number]

    def _close(self, numbers: list[int]) -> list[Report]:
        reports = []
        for number in sorted(numbers):
            period = self._open.pop(number)
            if self._is_stray(period):
                self._counts["stray_documents"] += period.documents
                continue
            review = self._review(period)
            self._history.append(period, review.closed, review.restarted)
            self._archive.drop_before(self._history.periods[0].number)
            self._counts["closed_periods"] += 1
            reports.append(self._report(review.closed, provisional=False))
        return reports

    def _is_stray(self, period: OpenPeriod) -> bool:
        """Say whether a period is only a document or two, dated long before the stream began or far ahead of it."""
        outside = not self._history.periods or period.number > self._timeline.present()
        return period.documents < WITNESSES and outside and self._timeline.is_far(period.number)

    def _criteria(self) -> Criteria:
        return Criteria(*(getattr(self, name) for name in Criteria._fields))

    def _review(self, period: OpenPeriod) -> Review:
        return Review(period, self._history, self._vocabulary, self._quoting, self._criteria(), self.window)

    def _report(self, period: ClosedPeriod, provisional: bool) -> Report:
        label = self._timeline.label(period.number)
        return Report(label, provisional, period.documents, period.tested, period.changes)

    def periods(self) -> list[str]:
        """Name the periods that are kept, oldest first. The open ones are among them."""
        return list(self._periods())

    def _periods(self) -> dict[str, OpenPeriod | ClosedPeriod]:
        still_open = [period for _, period in sorted(self._open.items()) if not self._is_stray(period)]
        kept: list[OpenPeriod | ClosedPeriod] = [*self._history.periods, *still_open]
        return {self._timeline.label(period.number): period for period in kept}

    def _label(self, label: str) -> str:
        periods = self._periods()
        if not periods:
            raise NotFound("no document has been learned yet")
        if label == "open":
            label = self._timeline.label(self._timeline.present())
        if label not in periods:
            raise NotFound(f"period {label!r} had no documents, or is no longer kept; there are: {', '.join(periods)}")
        return label

    def _inquire(self, word: str) -> Inquiry:
        tokens = self._reader.scan(word)
        if not len(tokens.hashes):
            raise NotFound(f"{word!r} is not one word: it is read as a number, a link or punctuation")
        if len(tokens.hashes) == 1 and not len(self._reader.read(word).hashes):
            raise NotFound(f"{word!r} is a stop word")
        [term], missing = self._vocabulary.look_up(hash_of(tokens.hashes))
        if missing and len(tokens.hashes) > 1:
            raise NotFound(f"{word!r} is not one word, nor a phrase that has been learned")
        if missing:
            evicted = f", or too seldom to stay among the {self.max_words} words kept"
            raise NotFound(f"{word!r} has not been seen{evicted if self._counts['evicted_words'] else ''}")
        return Inquiry(int(term), self._periods(), self._vocabulary, self._quoting)

    def changes(self, period: str | None = None) -> Report:
        """Report a period: by default the last closed one. That of an open period is provisional."""
        closed = self._history.periods
        found = closed[-1] if period is None and closed else self._periods()[self._label(period or "open")]
        if isinstance(found, ClosedPeriod):
            return self._report(found, provisional=False)
        question = (found.number, self._criteria(), self._counts["closed_periods"])
        if self._provisional is None or self._provisional[0] != question:
            self._provisional = question, self._review(found).closed
        return self._report(self._provisional[1], provisional=True)

    def emerging(self, period: str | None = None) -> list[Story]:
        """List the stories that are kept, newest first. They outlast their periods."""
        stories = list(reversed(self._watch.stories.current().values()))
        if period is not None and all(story.period != period for story in stories):
            period = self._label(period)
        return [story for story in stories if period in (None, story.period)]

    def spelling(self, word: str) -> str:
        """Return a word or a phrase as it is reported."""
        return self._inquire(word).word

    def neighbours(self, word: str, period: str | None = None, n: int = 10, since: str | None = None) -> Neighbourhood:
        """Find the terms used most like `word`: by default in the last period that has a vector for it."""
        return self._inquire(word).neighbours(period and self._label(period), n, since and self._label(since))

    def points(self, word: str) -> list[Point]:
        """Follow a term through the periods that are kept."""
        return self._inquire(word).points(self._history)

    def contexts(self, word: str, period: str | None = None) -> Contexts:
        """Set a term's use in a period against its earlier use: by default in the last period that has it."""
        return self._inquire(word).contexts(period and self._label(period), self.window)

    def erase(self, document_id: str) -> None:
        """Forget a document's text and id, and every excerpt of it. What it added to counts and vectors stays."""
        self._provisional, self.raised = None, ()
        self._counts["erased_texts"] += self._archive.erase(document_id)
        self._watch.stories.erase(document_id)
        for period in self._history.periods:
            period.erase(document_id)

    def sizes(self) -> dict[str, int]:
        samples = [*self._history.samples, *(period.sample for period in self._open.values())]
        return {
            "words": len(self._vocabulary),
            "periods": len(self._history.periods),
            "open_periods": len(self._open),
            "sampled_tokens": sum(sample.size for sample in samples),
            "phrases": self._vocabulary.phrases,
            "excerpt_bytes": self._archive.bytes,
        }

    def counts(self) -> dict[str, int]:
        return dict(self._counts)

    def state(self) -> State:
        return {
            "recent": list(self._timeline.recent),
            "vocabulary": self._vocabulary.state(),
            "history": self._history.state(),
            "open": [period.state() for period in self._open.values()],
            "counts": self.counts(),
            "archive": self._archive.state(),
            "watch": self._watch.state(),
        }

    def restore(self, state: State) -> None:
        """Continue from the `state` of a tracker with the same arguments. This one must have learned nothing."""
        self._timeline.recent.extend(state["recent"])
        self._vocabulary.restore(state["vocabulary"])
        self._history.restore(state["history"])
        for period in state["open"]:
            self._start(period["number"]).restore(period)
        self._counts |= state["counts"]
        if "watch" in state:  # Version 0.1.0 had neither.
            self._archive.restore(state["archive"])
            self._watch.restore(state["watch"])
