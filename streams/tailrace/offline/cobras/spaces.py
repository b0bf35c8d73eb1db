"""The two ways to compare series and to split a set of them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from dtaidistance import dtw
from numpy.typing import NDArray
from sklearn.cluster import spectral_clustering

from tailrace.offline.cobras.kshape import Shapes
from tailrace.offline.errors import Unsuitable
from tailrace.offline.sequences import Floats

Members = NDArray[np.intp]

MOST_DTW_SERIES = 5_000
MOST_DTW_CELLS = 15_000_000_000
MOST_SHAPE_VALUES = 5_000_000
_BLOCKS = 50


class Space(ABC):
    def __init__(self, series: Floats, seed: int) -> None:
        self.series = series
        self._seed = seed
        self._splits: dict[tuple[bytes, int], list[Members]] = {}

    def split(self, members: Members, parts: int) -> list[Members]:
        """The same set always splits alike, so that a run can be replayed from its answers."""
        key = (members.tobytes(), parts)
        if key not in self._splits:
            labels = self.cluster(members, parts) if parts < len(members) else np.arange(len(members))
            self._splits[key] = [members[labels == label] for label in np.unique(labels)]
        return self._splits[key]

    @abstractmethod
    def cluster(self, members: Members, parts: int) -> NDArray[np.intp]: ...

    @abstractmethod
    def centrality(self, members: Members) -> Floats:
        """Score how well each member would stand for them all."""

    @abstractmethod
    def distances(self, one: int, others: Members) -> Floats: ...


class WarpedSpace(Space):
    """Dynamic time warping within a band, and spectral clustering."""

    def __init__(self, series: Floats, seed: int, window: float, gamma: float, show: Callable[[float], None]) -> None:
        super().__init__(series, seed)
        count, length = series.shape
        reach = max(1, round(window * length))
        cells = count * (count - 1) // 2 * length * min(2 * reach - 1, length)
        if count > MOST_DTW_SERIES or cells > MOST_DTW_CELLS:
            raise Unsuitable(
                f"DTW compares every pair, and {count:,} series of {length:,} values take {cells:,} steps, where the"
                f" limits are {MOST_DTW_SERIES:,} series and {MOST_DTW_CELLS:,} steps; use the k-shape distance,"
                " a narrower window or a sample"
            )
        self._distances = _warped_distances(series, reach, show)
        self._affinities = np.exp(-gamma * self._distances)

    def cluster(self, members: Members, parts: int) -> NDArray[np.intp]:
        with warnings.catch_warnings():
            # Outliers and copies draw warnings, but any split will do: the answers put it right.
            warnings.simplefilter("ignore")
            affinities = self._affinities[np.ix_(members, members)]
            return np.asarray(spectral_clustering(affinities, n_clusters=parts, random_state=self._seed, n_init=3))

    def centrality(self, members: Members) -> Floats:
        return np.asarray(self._affinities[np.ix_(members, members)].sum(axis=1))

    def distances(self, one: int, others: Members) -> Floats:
        return np.asarray(self._distances[one, others])


class ShapeSpace(Space):
    """The shape-based distance, and k-Shape."""

    def __init__(self, series: Floats, seed: int) -> None:
        super().__init__(series, seed)
        if series.size > MOST_SHAPE_VALUES:
            raise Unsuitable(f"{series.size:,} values are more than the limit of {MOST_SHAPE_VALUES:,}; take a sample")

    def cluster(self, members: Members, parts: int) -> NDArray[np.intp]:
        return Shapes(self.series[members]).cluster(parts, np.random.RandomState(self._seed))

    def centrality(self, members: Members) -> Floats:
        shapes = Shapes(self.series[members])
        return -shapes.distances(shapes.centroid(shapes.centroid(shapes.series.mean(axis=0))))

    def distances(self, one: int, others: Members) -> Floats:
        return Shapes(self.series[others]).distances(self.series[one])


def _warped_distances(series: Floats, reach: int, show: Callable[[float], None]) -> Floats:
    """Work in blocks of rows, between which progress is shown and Ctrl-C is heard."""
    count = len(series)
    upper = np.zeros((count, count))
    step = count // _BLOCKS + 1
    for first in range(0, count - 1, step):
        end = min(first + step, count - 1)
        block = dtw.distance_matrix_fast(
            series, block=((first, end), (0, count)), compact=True, parallel=False, window=reach, use_pruning=False
        )
        upper[first:end][np.arange(count) > np.arange(first, end)[:, None]] = block
        show(1 - (1 - end / count) ** 2)
    return np.asarray(upper + upper.T)
