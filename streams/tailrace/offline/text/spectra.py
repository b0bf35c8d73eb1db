"""Counts the words that two texts share at every shift, by the fast Fourier transform."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from tailrace.offline.choices import MOST_DIMENSIONS
from tailrace.offline.errors import Unsuitable


class Coded(NamedTuple):
    """A text's words, as hashes and as random vectors of -1 and 1."""

    hashes: NDArray[np.uint64]
    vectors: NDArray[np.int8]


class Coder:
    """Gives a word the same vector in every process."""

    def __init__(self, dimensions: int, keep: float, seed: int) -> None:
        if not (1 <= dimensions <= MOST_DIMENSIONS and 0 < keep <= 1):
            raise Unsuitable(f"dimensions must be from 1 to {MOST_DIMENSIONS}, and keep above 0 and at most 1")
        self.dimensions, self.keep, self.seed = dimensions, keep, seed
        self.width = round(1 / keep)
        """How many shifts a peak is smeared over by the filter."""

    def code(self, words: Sequence[str]) -> Coded:
        size = max(8, -(-self.dimensions // 8))
        digests = np.frombuffer(b"".join(_digest(word, size, self.seed) for word in words), np.uint8).reshape(-1, size)
        bits = np.unpackbits(digests, axis=1, count=self.dimensions).view(np.int8)
        return Coded(digests[:, :8].copy().view(np.uint64).ravel(), 2 * bits - 1)

    def bins(self, length: int) -> int:
        return max(1, round(self.keep * (length // 2 + 1)))

    def spectrum(self, vectors: NDArray[Any], length: int) -> Any:
        """Give the low frequencies of each dimension, as rows."""
        return fft.rfft(vectors.astype(np.float32), length, axis=0)[: self.bins(length)]

    def counts(self, first: NDArray[Any], second: NDArray[Any]) -> Any:
        """Estimate the matches as `first` starts at each word of `second`, from 1 - len(first) to len(second) - 1."""
        shifts = len(first) + len(second) - 1
        length = fft.next_fast_len(shifts, real=True)
        product = (self.spectrum(first, length).conj() * self.spectrum(second, length)).sum(axis=1)
        return np.roll(fft.irfft(product, length), len(first) - 1)[:shifts] / self.dimensions

    def sharpness(self, counts: Any) -> Any:
        """Give the height of each count above its neighbours: minus half of the circular second difference."""
        return counts - (np.roll(counts, self.width, axis=-1) + np.roll(counts, -self.width, axis=-1)) / 2


@functools.lru_cache(1 << 16)
def _digest(word: str, size: int, seed: int) -> bytes:
    return hashlib.blake2b(word.encode(), digest_size=size, salt=seed.to_bytes(8)).digest()
