"""Telling evidence from its echoes: the rest of a thread, and the posts of one loud source."""

import zlib
from collections import Counter

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, Table
from tailrace.learners.words.arrays import CONTEXT, ECHO, GAP, Counts, Hashes, Ids, Mask, Roles
from tailrace.learners.words.copies import widened
from tailrace.learners.words.vocabulary import Vocabulary

_TERM = np.dtype([("used", np.int64), ("counted", np.int64), ("documents", np.int64)])
"""The numbers of the last document that had the term and of the last that counted for it, and how many have."""
_LAG_BANDS = 10
"""Lags of 1, 2, up to 4, up to 8, and so on. The last band stands for documents that are unrelated."""
_RARE = 2000
_CROWDED = 20
_FEWEST_LAGS = 50
_RUN_GAP, _RUN_LENGTH = 2, 16
_REPLY_GAP, _CONVERSATION = 4, 128
_MOST_SOURCES = 10_000
_OUTLET_SHARE, _OUTLET_DOCUMENTS, _OUTLET_ALLOWANCE = 0.005, 20, 3
_SOLE_SHARE = 0.9
_ONE = np.uint64(1 << 40)


class Echoes:
    """Decides for each term of a document whether this is one more independent use of it.

    Threads need no label. Where a stream has them, rare words recur within a few documents far more often than
    further on. That distance is learned as the stream's reach, and within it a term counts once.
    """

    def __init__(self) -> None:
        self.documents = 0
        self._terms = Table(_TERM)
        self._lags: Counts = np.zeros(_LAG_BANDS, np.int64)
        self._reach = 0
        self._sources: Counter[str] = Counter()
        self._usual: dict[str, float] = {}
        """The share of the earlier periods that each outlet wrote. An outlet is a source that writes regularly."""
        self._period_start = 0
        self._said: Hashes = np.zeros(64, np.uint64)
        """How often a source has counted for a term in this period, above the low bits of their hash."""
        self._sourced_terms = 0

    def find(self, terms: Ids, vocabulary: Vocabulary, rates: Array, source: str | None) -> tuple[Mask, Ids]:
        """Return which uses are the first of an independent term in the document, and the terms with echoes marked."""
        self.documents += 1
        self._terms.extend(max(0, len(rates) - self._terms.size))
        if self.documents % 64 == 0:
            self._reach = self._learned_reach()
        voice, allowance, odds = (0, 0.0, 0.0) if source is None else self._voice(source, len(terms))
        fresh, marked = np.zeros(len(terms), np.bool_), terms.copy()
        limits = (self.documents, self._reach, voice, allowance, odds)
        _find(
            terms,
            (vocabulary.roles, vocabulary.is_tag, vocabulary.uses),
            self._terms.data,
            rates,
            self._lags,
            self._said,
            limits,
            fresh,
            marked,
        )
        return fresh, marked

    def _learned_reach(self) -> int:
        widths = np.maximum(1, 2 ** np.arange(_LAG_BANDS) // 2)
        # Early in a stream, fewer pairs of documents lie far apart.
        density = self._lags / widths / np.maximum(self.documents - 1.5 * widths, 1)
        far = min(_LAG_BANDS - 1, self.documents.bit_length() - 2)
        crowded = (density > _CROWDED * density[far]) & (self._lags >= _FEWEST_LAGS)
        return 2 << int(np.flatnonzero(crowded[:far])[-1]) if crowded[:far].any() else 0

    def _voice(self, source: str, terms: int) -> tuple[int, float, float]:
        """A source counts for a term so many times a period, and beyond that in its usual proportion to the others."""
        self._sources[source] += 1
        if len(self._sources) > _MOST_SOURCES:
            self._sources = Counter(dict(self._sources.most_common(_MOST_SOURCES // 2)))
        self._sourced_terms += terms
        self._said = widened(self._said, 8 * self._sourced_terms)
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
def _find(
    terms: Ids,
    words: tuple[Roles, Mask, Counts],
    seen: Array,
    rates: Array,
    lags: Counts,
    said: Hashes,
    limits: tuple[int, int, int, float, float],
    fresh: Mask,
    marked: Ids,
) -> None:
    document, reach, voice, allowance, odds = limits
    roles, is_tag, uses = words
    conversation = GAP
    for term in terms:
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
            if last.used and last.documents * _RARE < document + 2 * _RARE and lag <= 1 << (_LAG_BANDS - 1):
                lags[int(np.ceil(np.log2(lag)))] += 1
            # A term that is seldom used, and now in post after post, marks a thread even in a stream that has few.
            in_a_run = lag <= _RUN_GAP and waited <= _RUN_LENGTH and last.documents * _RUN_LENGTH < document
            in_talk = conversation != GAP and not is_tag[term] and waited <= _CONVERSATION
            repeats = last.counted and ((lag <= reach and waited <= 2 * reach) or in_talk or (in_a_run and not voice))
            if not repeats and (not voice or _may_say(voice, term, said, allowance, odds, rates[term].now)):
                last.counted, fresh[position] = document, True
                last.documents += 1
            last.used = document
        marked[position] += ECHO * (last.counted != document)


@kernel
def _may_say(voice: int, term: int, said: Hashes, allowance: float, odds: float, by_all: float) -> bool:
    product = np.uint64((voice << 24) + term) * np.uint64(0x9E3779B97F4A7C15)
    key = product >> np.uint64(24)
    slot = key & np.uint64(len(said) - 1)
    times = said[slot] // _ONE if said[slot] % _ONE == key else np.uint64(0)
    allowed = bool(times + 1 <= allowance + odds * max(0.0, by_all - times))
    said[slot] = key + (times + np.uint64(allowed)) * _ONE
    return allowed
