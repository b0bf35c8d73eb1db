"""Telling evidence from its echoes: the rest of a thread, and the posts of one loud source."""

import zlib
from collections import Counter

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, Table
from tailrace.learners.words.arrays import CONTEXT, ECHO, GAP, Counts, Hashes, Ids, Mask
from tailrace.learners.words.copies import widened
from tailrace.learners.words.phrases import Lexicon

_TERM = np.dtype([("used", np.int64), ("counted", np.int64), ("documents", np.int64)])
"""The numbers of the last document that had the term and of the last that counted for it, and how many have."""
_CROWDED = np.array([30, 30, 20, 15, 10, 10, 10, 10, 10, 10])
"""For lags of 1, 2, up to 4, up to 8 and so on: how much more often a rare term recurs there than far off, in a stream
of threads. News has about half as much."""
_RARE = 2000
_SETTLING = 512
"""Until so many documents have come, every word looks rare."""
_FEWEST_LAGS = 30
_RUN_GAP, _RUN_LENGTH = 2, 16
_REPLY_GAP, _CONVERSATION = 4, 128
_MOST_SOURCES = 10_000
_OUTLET_SHARE, _OUTLET_DOCUMENTS, _OUTLET_ALLOWANCE = 0.005, 20, 3
_LONE_ALLOWANCE = 2
"""Until another source has the term. Over the two periods that are tested together, this stays short of a story."""
_SOLE_SHARE = 0.9
_PROBES = 8
_ONE = np.uint64(1 << 40)

Hearing = tuple[Array, Counts, Hashes, int, int, int, float, float]


class Echoes:
    """Decides for each term of a document whether this is one more independent use of it.

    Threads need no label. Where a stream has them, rare words recur within a few documents far more often than
    further on. That distance is learned as the stream's reach, and within it a term counts once.
    """

    def __init__(self) -> None:
        self.documents = 0
        self._terms = Table(_TERM)
        self._lags: Counts = np.zeros(len(_CROWDED), np.int64)
        self._reach = 0
        self._sources: Counter[str] = Counter()
        self._usual: dict[str, float] = {}
        """The share of the earlier periods that each outlet wrote. An outlet is a source that writes regularly."""
        self._period_start = 0
        self._said: Hashes = np.zeros(64, np.uint64)
        """How often a source has counted for a term in this period, above the low bits of their hash."""
        self._sourced_terms = 0

    def next_document(self, words: int, vocabulary_size: int, source: str | None) -> Hearing:
        """Return what `find_echoes` needs for a document of so many words."""
        self.documents += 1
        if vocabulary_size > self._terms.size:
            self._terms.extend(vocabulary_size - self._terms.size)
        if self.documents % (64 if self.documents < 4096 else 1024) == 0:
            self._reach = self._learned_reach()
        voice, allowance, odds = (0, 0.0, 0.0) if source is None else self._voice(source, words)
        return self._terms.data, self._lags, self._said, self.documents, self._reach, voice, allowance, odds

    def _learned_reach(self) -> int:
        widths = np.maximum(1, 2 ** np.arange(len(_CROWDED)) // 2)
        crowded = np.flatnonzero(
            (self._lags / widths > _CROWDED * self._lags[-1] / widths[-1]) & (self._lags >= _FEWEST_LAGS)
        )
        return 2 << int(crowded[-1]) if len(crowded) else 0

    def _voice(self, source: str, terms: int) -> tuple[int, float, float]:
        """A source counts for a term so many times a period, and beyond that in its usual proportion to the others."""
        self._sources[source] += 1
        if len(self._sources) > _MOST_SOURCES:
            self._sources = Counter(dict(self._sources.most_common(_MOST_SOURCES // 2)))
        self._sourced_terms += terms
        self._said = widened(self._said, max(1 << 15, 4 * self._sourced_terms))
        share = self._usual.get(source, 0.0) if self._period_start else self._share(source)
        voice = zlib.crc32(source.encode(errors="replace")) + 1
        if share >= _SOLE_SHARE:
            return voice, np.inf, 0.0
        return voice, float(_OUTLET_ALLOWANCE if share else 1), share / (1 - share)

    def _share(self, source: str) -> float:
        written = self._sources[source]
        return written / self.documents if written >= max(_OUTLET_DOCUMENTS, _OUTLET_SHARE * self.documents) else 0.0

    def start_period(self) -> None:
        self._usual = {source: share for source in self._sources if (share := self._share(source))}
        self._period_start = self.documents
        self._said, self._sourced_terms = np.zeros(64, np.uint64), 0

    def forget(self, gone: Mask) -> None:
        self._terms.used[gone[: self._terms.size]] = 0

    def state(self) -> State:
        numbers = [self.documents, self._reach, self._period_start, self._sourced_terms]
        sources = {"sources": dict(self._sources), "usual": self._usual, "said": self._said}
        return {"numbers": numbers, "terms": self._terms.state(), "lags": self._lags, **sources}

    def restore(self, state: State) -> None:
        self.documents, self._reach, self._period_start, self._sourced_terms = state["numbers"]
        self._terms.restore(state["terms"])
        self._lags, self._said = state["lags"], state["said"]
        self._sources, self._usual = Counter(state["sources"]), dict(state["usual"])


@kernel
def find_echoes(terms: Ids, lexicon: Lexicon, hearing: Hearing, rates: Array, marked: Ids) -> Mask:
    """Copy `terms` to `marked` with their echoes marked. Return which uses are the first of an independent term."""
    _, _, roles, is_tag, uses = lexicon
    seen, lags, said, document, reach, voice, allowance, odds = hearing
    fresh = np.zeros(len(terms), np.bool_)
    # A tag or a handle that the last few documents had too, though few do, names a conversation.
    conversation = GAP
    for position, term in enumerate(terms):
        marked[position] = term
        if term != GAP and is_tag[term] and seen[term].used < document:
            lag = document - seen[term].used
            if seen[term].used and lag <= _REPLY_GAP and 4 * lag * uses[term] < document:
                conversation = term
            if roles[term] == CONTEXT:
                seen[term].used = document
    for position, term in enumerate(terms):
        if term == GAP or roles[term] == CONTEXT:
            continue
        last = seen[term]
        if last.used != document:
            lag, waited = document - last.used, document - last.counted
            # A phrase that has just been learned has few documents, however common it is.
            is_rare = (last.used > 0) & (roles[term] == 1) & (last.documents * _RARE < document + 2 * _RARE)
            if is_rare & (lag <= 1 << (len(lags) - 1)) & (document > _SETTLING):
                lags[int(np.ceil(np.log2(lag)))] += 1
            # A term that is seldom used, and now in post after post, marks a thread even in a stream that has few.
            in_a_run = lag <= _RUN_GAP and waited <= _RUN_LENGTH and last.documents * _RUN_LENGTH < document
            in_talk = conversation != GAP and not is_tag[term] and waited <= _CONVERSATION
            repeats = last.counted and ((lag <= reach and waited <= 4 * reach) or in_talk or (in_a_run and not voice))
            if not repeats and (not voice or _may_say(voice, term, said, allowance, odds, rates[term].now)):
                last.counted, fresh[position] = document, True
                last.documents += 1
            last.used = document
        marked[position] += ECHO * (last.counted != document)
    return fresh


@kernel
def _may_say(voice: int, term: int, said: Hashes, allowance: float, odds: float, by_all: float) -> bool:
    product = np.uint64((voice << 24) + term) * np.uint64(0x9E3779B97F4A7C15)
    key = product >> np.uint64(24)
    slot = key & np.uint64(len(said) - 1)
    for _ in range(_PROBES):  # If all of these are taken, the last is overwritten.
        if said[slot] and said[slot] % _ONE != key:
            slot = (slot + np.uint64(1)) & np.uint64(len(said) - 1)
    times = said[slot] // _ONE if said[slot] % _ONE == key else np.uint64(0)
    others = max(0.0, by_all - times)
    if not others and allowance < np.inf:
        allowance = min(allowance, _LONE_ALLOWANCE)
    allowed = bool(times + 1 <= allowance + odds * others)
    said[slot] = key + (times + np.uint64(allowed)) * _ONE
    return allowed
