"""What a user's own history says: how far into a visit they are, and what they come back for."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.recommend.shortlist import Ballot

VISIT_FEATURES = 3
REPEAT_FEATURES = 8
# A pause of this many events, by anyone, ends a visit.
_PAUSE = 200
_LONGEST_VISIT = 64
_LATEST = 6
_FOLLOWERS = 8


@kernel
def _visit_length(ticks: Array) -> int:
    length = 1
    while length < min(len(ticks), _LONGEST_VISIT) and ticks[length - 1] - ticks[length] < _PAUSE:
        length += 1
    return length


@kernel
def describe_visit(ticks: Array, tick: int, features: Array) -> None:
    features[0] = len(ticks) / 4
    features[1] = np.sqrt(max(tick - ticks[0], 0))
    features[2] = _visit_length(ticks) / 2


@kernel
def _pull_of_latest(items: Array) -> tuple[Array, float]:
    """Weigh the entries that lie near an earlier occurrence of one of the latest items.

    Also return the share of those latest items that are repeats.
    """
    pull = np.zeros(len(items), np.float32)
    repeated = 0.0
    for distance in range(min(len(items), _LATEST)):
        weight = first_weight = np.float32(0.7**distance)
        for position in range(distance + 1, len(items)):
            if items[position] == items[distance]:
                for step in range(1, min(_FOLLOWERS, position - distance)):
                    pull[position - step] += weight / np.float32(step)
                for step in range(1, min(_FOLLOWERS, len(items) - position)):
                    pull[position + step] += weight / np.float32(2 * step + 1)
                weight *= np.float32(0.8)
        repeated += (weight < first_weight) / _LATEST
    return pull, repeated


@kernel
def nominate_repeats(items: Array) -> tuple[Ballot, Array, float]:
    """Vote for the user's own items, given newest first. The rest of the result is for `describe_repeats`."""
    pull, repeated = _pull_of_latest(items)
    votes = np.empty(len(items), np.float32)
    for position in range(len(items)):
        votes[position] = (
            np.float32(2) / np.float32(50 + position + 0.3 * len(items)) + np.float32(0.1) * pull[position]
        )
    return (items, votes), pull, repeated


@kernel
def describe_repeats(
    items: Array, ticks: Array, pull: Array, repeated: float, tick: int, columns: Array, features: Array
) -> None:
    visit = _visit_length(ticks) if tick - ticks[0] < _PAUSE else 0
    for position in range(len(items) - 1, -1, -1):
        column = columns[np.uint32(items[position])]
        features[0, column] += 2
        features[1, column] += np.float32(400) / np.float32(100 + position)
        features[2, column] += np.float32(10) * pull[position]
        # Written oldest first, so that the latest occurrence stands.
        features[3, column] = np.sqrt(np.float32(position + 1))
        features[4, column] = np.sqrt(np.float32(max(tick - ticks[position], 0))) / 16
        features[5, column] = 7 * (position < visit)
        features[6, column] = 7 * (position == 0)
    features[7] = 15 * repeated
