"""k-Shape, of Paparrizos and Gravano, "k-Shape: Efficient and Accurate Clustering of Time Series", 2015."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from tailrace.offline.sequences import Floats

_ROUNDS = 30
_POWER_STEPS = 20


class Shapes:
    """Series of unit length with their spectra, which every comparison uses."""

    def __init__(self, series: Floats) -> None:
        self.series = _unit(series)
        self._length = series.shape[1]
        self._padded = fft.next_fast_len(2 * self._length - 1, real=True)
        self._spectra = fft.rfft(self.series, self._padded)

    def distances(self, reference: Floats) -> Floats:
        """One minus the largest normalised cross-correlation over all shifts."""
        return np.asarray(1 - self._correlations(reference).max(axis=1))

    def centroid(self, reference: Floats, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
        """Find the shape that correlates best with these rows, once they are aligned to `reference`."""
        shifts = self._correlations(reference, rows).argmax(axis=1)
        padded = np.pad(self.series[rows], ((0, 0), (0, self._padded - self._length)))
        aligned = np.take_along_axis(padded, (np.arange(self._length) + shifts[:, None]) % self._padded, axis=1)
        aligned = _unit(aligned - aligned.mean(axis=1, keepdims=True))
        # Power iteration finds the leading eigenvector with the reference's sign, and needs no square matrix.
        for _ in range(_POWER_STEPS):
            reference = _unit(aligned.T @ (aligned @ reference))
        return reference

    def cluster(self, parts: int, random: np.random.RandomState) -> NDArray[np.intp]:
        labels = random.permutation(len(self.series)) % parts
        centroids = np.array([self.series[labels == part].mean(axis=0) for part in range(parts)])
        for _ in range(_ROUNDS):
            for part in np.unique(labels):
                centroids[part] = self.centroid(centroids[part], np.flatnonzero(labels == part))
            distances = np.column_stack([self.distances(centroid) for centroid in centroids])
            previous, labels = labels, distances.argmin(axis=1)
            empty = np.setdiff1d(np.arange(parts), labels)
            labels[np.argsort(-distances.min(axis=1), kind="stable")[: len(empty)]] = empty
            if np.array_equal(labels, previous):
                break
        return labels

    def _correlations(self, reference: Floats, rows: NDArray[np.intp] | slice = slice(None)) -> Floats:
        product = self._spectra[rows] * fft.rfft(_unit(reference), self._padded).conj()
        return np.asarray(fft.irfft(product, self._padded))


def _unit(values: Floats) -> Floats:
    norms = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.asarray(values / np.where(norms > 0, norms, 1))
