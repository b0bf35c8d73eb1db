"""The closed periods, and all else that a new period is compared with."""

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import Counts, Floats, Hashes, Ids, Mask, Roles
from tailrace.learners.words.copies import CopyFilter
from tailrace.learners.words.periods import MEASURES, ClosedPeriod, OpenPeriod
from tailrace.learners.words.sample import Sample, count_runs
from tailrace.learners.words.vectors import VectorTable, cosines

_NEVER = -(1 << 62)
_RUNS_FOR_A_RATE = 10


class History:
    def __init__(self, dimensions: int, max_periods: int, sample_tokens: int, seed: int) -> None:
        self.max_periods = max_periods
        self.sample_tokens = sample_tokens
        self.seed = seed
        self.periods: list[ClosedPeriod] = []
        self.samples: list[Sample] = []
        """Those of the last few `periods`."""
        self._sums = VectorTable(dimensions)
        self._changed_in: Counts = np.zeros(0, np.int64)
        self._copies = CopyFilter()
        """That of the last period, for its late documents."""

    def has_closed(self, number: int) -> bool:
        return bool(self.periods) and number <= self.periods[-1].number

    def append(self, period: OpenPeriod, closed: ClosedPeriod, restarted: Ids) -> None:
        """Keep a period. From now on the words `restarted` are not compared with any before it."""
        space = period.space()
        self._sums.claim_rows(space.ids, len(period.counts))
        self._sums.vectors[self._sums.row_of[space.ids]] += space.vectors[space.rows]
        self._changed_in = with_rows(self._changed_in, len(period.counts), _NEVER)
        self._changed_in[restarted] = period.number
        self._copies = period.copies
        period.sample.shuffle()
        self.periods = [*self.periods, closed][-self.max_periods :]
        self.samples = [*self.samples, period.sample][-self.max_periods :]
        while sum(sample.size for sample in self.samples) > 2 * self.sample_tokens:
            del self.samples[0]

    def is_new_to_last_period(self, ids: Ids, hashes: Hashes) -> bool:
        """Blank what a late document copies, and say whether anything is left."""
        return self._copies.blank_copies(ids, hashes) < len(ids)

    def rate_of(self, words: Ids, roles: Roles) -> float:
        """Estimate how often the samples have these words in a row, for each token."""
        runs = read = 0
        for sample in reversed(self.samples):
            if runs < _RUNS_FOR_A_RATE:
                more, tokens = count_runs(sample.tokens, words, roles, _RUNS_FOR_A_RATE - runs)
                runs, read = runs + more, read + tokens
        return (runs + 0.5) / max(read, 1)

    def periods_since_change(self, words: int) -> Ids:
        """Say for each id with how many of the last periods it may be compared."""
        changed_in = with_rows(self._changed_in, words, _NEVER)[:words]
        numbers = np.array([period.number for period in self.periods], np.int64)
        return (len(numbers) - np.searchsorted(numbers, changed_in)).astype(np.int32)

    def measure(self, period: OpenPeriod, ids: Ids) -> Floats:
        """Return the `MEASURES` of words that occur in an open period. Scores and effects are left NaN."""
        measures = np.full((len(ids), len(MEASURES)), np.nan, np.float32)
        measures[:, MEASURES.index("frequency")] = np.log(period.counts[ids] / period.tokens)
        space = period.space()
        has_vector = np.isin(ids, space.ids, kind="table")
        vectors = space.of(ids[has_vector])
        measures[has_vector, MEASURES.index("pointwise")] = cosines(vectors, self._last_vectors(ids[has_vector]))
        measures[has_vector, MEASURES.index("cumulative")] = cosines(vectors, self._sums.of(ids[has_vector]))
        return measures

    def _last_vectors(self, ids: Ids) -> Floats:
        """Take each word's vector from the last period that has one, so that a thin period breaks no series."""
        vectors = np.zeros((len(ids), self._sums.vectors.shape[1]), np.float32)
        missing = np.arange(len(ids))
        for period in reversed(self.periods):
            found = np.isin(ids[missing], period.vector_ids, kind="table")
            vectors[missing[found]] = period.space().of(ids[missing[found]])
            missing = missing[~found]
        return vectors

    def forget(self, gone: Mask) -> None:
        known = min(len(gone), len(self._changed_in))
        self._changed_in[:known][gone[:known]] = _NEVER
        self._sums.forget(gone)
        for period in self.periods:
            period.forget(gone)
        for sample in self.samples:
            sample.forget(gone)

    def state(self) -> State:
        changed = np.flatnonzero(self._changed_in != _NEVER)
        return {
            "periods": [period.state() for period in self.periods],
            "samples": [sample.state() for sample in self.samples],
            "sums": self._sums.state(),
            "changed": changed,
            "changed_in": self._changed_in[changed],
            "copies": self._copies.state(),
        }

    def restore(self, state: State) -> None:
        self.periods = [ClosedPeriod.restored(period) for period in state["periods"]]
        self.samples = [Sample(self.sample_tokens, self.seed) for _ in state["samples"]]
        for sample, sample_state in zip(self.samples, state["samples"], strict=True):
            sample.restore(sample_state)
        self._sums.restore(state["sums"])
        self._changed_in = np.full(state["changed"].max(initial=-1) + 1, _NEVER, np.int64)
        self._changed_in[state["changed"]] = state["changed_in"]
        self._copies.restore(state["copies"])
