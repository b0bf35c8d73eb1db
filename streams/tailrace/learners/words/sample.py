"""A bounded sample of a period's documents, as word ids: the evidence for and against a change."""

import zlib

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import ECHO, END, GAP, Counts, Ids, Mask, Roles


class Sample:
    """Every document until `capacity` tokens are held; then a random half of them, a quarter, and so on."""

    def __init__(self, capacity: int, seed: int) -> None:
        self.capacity = capacity
        self.seed = seed
        self.size = 0
        self._halvings = 0
        self._buffer: Ids = np.zeros(0, np.int32)

    @property
    def tokens(self) -> Ids:
        """The documents' terms, with echoes marked, and `END` after each document."""
        return self._buffer[: self.size]

    def offer(self, ids: Ids) -> None:
        ids = ids[: self.capacity // 4]
        while not self._halvings or zlib.crc32(ids.data) % (1 << self._halvings) == 0:
            end = self.size + len(ids) + 1
            if end <= self.capacity:
                self._buffer = with_rows(self._buffer, end)
                self._buffer[self.size : end - 1] = ids
                self._buffer[end - 1] = END
                self.size = end
                return
            self._halvings += 1
            self._replace(self.shuffled(share=0.5))

    def shuffled(self, share: float = 1.0) -> Ids:
        """Return a share of the documents in random order, so that any first few stand for the whole period."""
        bounds = np.append(0, np.flatnonzero(self.tokens == END) + 1)
        order = np.random.default_rng([self.seed, self.size]).permutation(len(bounds) - 1)
        return _gather(self.tokens, bounds, order[: int(share * len(order))])

    def shuffle(self) -> None:
        self._replace(self.shuffled())

    def _replace(self, tokens: Ids) -> None:
        self._buffer, self.size = tokens, len(tokens)

    def forget(self, gone: Mask) -> None:
        blank_words(self.tokens, gone)

    def state(self) -> State:
        return {"tokens": self.tokens, "halvings": self._halvings}

    def restore(self, state: State) -> None:
        self._replace(state["tokens"])
        self._halvings = state["halvings"]


@kernel
def _gather(tokens: Ids, bounds: Counts, documents: Counts) -> Ids:
    gathered = np.empty_like(tokens)
    size = 0
    for document in documents:
        for position in range(bounds[document], bounds[document + 1]):
            gathered[size] = tokens[position]
            size += 1
    return gathered[:size]


@kernel
def blank_words(tokens: Ids, gone: Mask) -> None:
    for position in range(len(tokens)):
        if tokens[position] >= 0 and gone[tokens[position] & ~ECHO]:
            tokens[position] = GAP


@kernel
def count_runs(tokens: Ids, words: Ids, roles: Roles, enough: int) -> tuple[int, int]:
    """Count the places with these words in a row, until there are `enough`. Return them and the tokens read."""
    runs = 0
    for start in range(0, len(tokens), 64):
        block, hits = tokens[start : start + 64], 0
        for offset in range(len(block)):  # With no branch, this is done several tokens at a time.
            hits += block[offset] == words[-1]
        for offset in range(len(block) if hits else 0):
            runs += block[offset] == words[-1] and _ends_run(tokens, start + offset, words, roles)
        if runs >= enough:
            return runs, start + len(block)
    return runs, len(tokens)


@kernel
def _ends_run(tokens: Ids, position: int, words: Ids, roles: Roles) -> bool:
    for word in words[-2::-1]:
        position -= 1
        while position >= 0 and tokens[position] >= 0 and roles[tokens[position] & ~ECHO] > 1:
            position -= 1
        if position < 0 or tokens[position] < 0 or tokens[position] & ~ECHO != word:
            return False
    return True
