"""The learner itself: documents in, a report at the close of each period out."""

import datetime
import math
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import get_args

import numpy as np

from tailrace.core.errors import NotFound
from tailrace.core.state import State
from tailrace.learners.words.arrays import GAP, Ids
from tailrace.learners.words.detectors import Detector, SeriesName
from tailrace.learners.words.history import History
from tailrace.learners.words.periods import MEASURES, USES_FOR_A_VECTOR, ClosedPeriod, OpenPeriod
from tailrace.learners.words.results import Neighbour, Neighbourhood, Point, Report
from tailrace.learners.words.review import Criteria, Review
from tailrace.learners.words.sample import Sample
from tailrace.learners.words.timeline import WITNESSES, PeriodLength, Timeline, to_milliseconds
from tailrace.learners.words.tokens import ENGLISH_STOP_WORDS, Tokens, tokenize
from tailrace.learners.words.vocabulary import Vocabulary

_MOST_OPEN_PERIODS = 8


@dataclass(eq=False)
class WordTracker:
    """Follows the meaning of every word through a stream of dated documents.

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
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("detector", get_args(Detector)), ("series", get_args(SeriesName))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        if isinstance(self.stop_words, str) and self.stop_words != "english":
            raise ValueError(f"stop_words must be 'english' or a list of words, not {self.stop_words!r}")
        stop_words = ENGLISH_STOP_WORDS if isinstance(self.stop_words, str) else self.stop_words
        self._timeline = Timeline(self.period)
        self._vocabulary = Vocabulary(self.max_words, stop_words)
        self._history = History(self.dimensions, self.max_periods, self.sample_tokens, self.seed)
        self._open: dict[int, OpenPeriod] = {}
        self._counts = dict.fromkeys(
            ["tokens", "copied_tokens", "late_documents", "stray_documents", "evicted_words", "closed_periods"], 0
        )
        self._provisional: tuple[object, ClosedPeriod] | None = None

    def learn_one(self, text: str, time: float | datetime.date) -> list[Report]:
        """Learn a document of `time` (a date, or Unix milliseconds), and report the periods that this closes."""
        milliseconds = to_milliseconds(time) if isinstance(time, datetime.date) else int(time)
        number = self._timeline.period_of(milliseconds)
        tokens = self._vocabulary.read(text)
        self._counts["tokens"] += len(tokens.hashes)
        self._provisional = None
        if self._history.has_closed(number):
            self._counts["late_documents"] += 1
            if number == self._history.periods[-1].number:
                self._history.learn_late(self._encode(tokens), self._vocabulary.hashes)
            return []
        period = self._open.get(number) or self._start(number)
        self._counts["copied_tokens"] += period.learn(self._encode(tokens), self._vocabulary, self.window)
        self._timeline.recent.append(milliseconds)
        if len(self._open) == 1:
            return []
        return self._close([number for number in self._open if self._timeline.is_over(number, self.grace)])

    def finish(self) -> list[Report]:
        """Close every open period, because the stream has ended."""
        return self._close(list(self._open))

    def _encode(self, tokens: Tokens) -> Ids:
        vocabulary = self._vocabulary
        ids, missing = vocabulary.look_up(tokens)
        if not missing:
            return ids
        if not vocabulary.has_room(missing) and not vocabulary.has_room(len(np.unique(tokens.hashes[ids == GAP]))):
            gone = vocabulary.evict()
            self._counts["evicted_words"] += int(gone.sum())
            self._history.forget(gone)
            for period in self._open.values():
                period.forget(gone)
            ids, _ = vocabulary.look_up(tokens)
        vocabulary.add(tokens, ids)
        return ids

    def _start(self, number: int) -> OpenPeriod:
        if len(self._open) == _MOST_OPEN_PERIODS:
            smallest = min(self._open.values(), key=lambda period: (period.documents, -period.number))
            self._counts["stray_documents"] += self._open.pop(smallest.number).documents
        self._open[number] = OpenPeriod(number, self.dimensions, Sample(self.sample_tokens, self.seed))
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
        return Review(period, self._history, self._vocabulary, self._criteria(), self.window)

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

    def _find_period(self, label: str) -> OpenPeriod | ClosedPeriod:
        periods = self._periods()
        if not periods:
            raise NotFound("no document has been learned yet")
        if label == "open":
            label = self._timeline.label(self._timeline.present())
        if label not in periods:
            raise NotFound(f"period {label!r} had no documents, or is no longer kept; there are: {', '.join(periods)}")
        return periods[label]

    def _find_word(self, word: str) -> int:
        words, tokens = tokenize(word), self._vocabulary.read(word)
        if len(words) != 1:
            raise NotFound(f"{word!r} is not one word: it is read as {words or 'a number, a link or punctuation'}")
        if not len(tokens.hashes):
            raise NotFound(f"{word!r} is a stop word")
        [word_id], missing = self._vocabulary.look_up(tokens)
        if missing:
            evicted = f", or too seldom to stay among the {self.max_words} words kept"
            raise NotFound(f"{word!r} has not been seen{evicted if self._counts['evicted_words'] else ''}")
        return int(word_id)

    def changes(self, period: str | None = None) -> Report:
        """Report a period: by default the last closed one. That of an open period is provisional."""
        closed = self._history.periods
        found = closed[-1] if period is None and closed else self._find_period(period or "open")
        if isinstance(found, ClosedPeriod):
            return self._report(found, provisional=False)
        question = (found.number, self._criteria(), self._counts["closed_periods"])
        if self._provisional is None or self._provisional[0] != question:
            self._provisional = question, self._review(found).closed
        return self._report(self._provisional[1], provisional=True)

    def neighbours(self, word: str, period: str | None = None, n: int = 10) -> Neighbourhood:
        """Find the words used most like `word`: by default in the last period that has a vector for it."""
        word_id = self._find_word(word)
        asked = list(self._periods().values()) if period is None else [self._find_period(period)]
        for found in reversed(asked):
            if (count := found.count(word_id)) >= USES_FOR_A_VECTOR:
                words = self._vocabulary.words
                nearest = [Neighbour(words[other], round(cos, 4)) for other, cos in found.space().nearest(word_id, n)]
                label = self._timeline.label(found.number)
                return Neighbourhood(words[word_id], label, isinstance(found, OpenPeriod), count, nearest)
        most = max((found.count(word_id) for found in asked), default=0)
        where = f"at most {most} in any period kept" if period is None else f"{most} in period {period}"
        raise NotFound(f"{word!r} is too rare: a vector takes {USES_FOR_A_VECTOR} uses in a period, and it has {where}")

    def points(self, word: str) -> list[Point]:
        """Follow a word through the periods that are kept."""
        word_id = self._find_word(word)
        ids = np.array([word_id], np.int32)
        points = []
        for label, period in self._periods().items():
            count, values = period.count(word_id), []
            if count and isinstance(period, OpenPeriod):
                values = self._history.measure(period, ids)[0].tolist()
            elif count and isinstance(period, ClosedPeriod):
                values = [period.measure(name, ids).item() for name in MEASURES]
            measures = [None if math.isnan(value) else round(value, 4) for value in values]
            points.append(Point(label, isinstance(period, OpenPeriod), count, *measures))
        return points

    def sizes(self) -> dict[str, int]:
        samples = [*self._history.samples, *(period.sample for period in self._open.values())]
        return {
            "words": len(self._vocabulary),
            "periods": len(self._history.periods),
            "open_periods": len(self._open),
            "sampled_tokens": sum(sample.size for sample in samples),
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
        }

    def restore(self, state: State) -> None:
        """Continue from the `state` of a tracker with the same arguments. This one must have learned nothing."""
        self._timeline.recent.extend(state["recent"])
        self._vocabulary.restore(state["vocabulary"])
        self._history.restore(state["history"])
        for period in state["open"]:
            self._start(period["number"]).restore(period)
        self._counts = dict(state["counts"])
