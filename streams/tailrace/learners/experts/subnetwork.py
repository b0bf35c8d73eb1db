"""The part of the network that one area holds, copied out so that it can be worked on quickly."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.experts.network import Network

_Result = TypeVar("_Result")

Work = Generator[int, None, _Result]
"""A computation that can be put down and taken up again. It yields about how many links it has just visited."""

SLICE = 200_000
"""How much `Work` is done at a time: a few milliseconds of it."""


def finish(work: Work[_Result]) -> _Result:
    while True:
        try:
            next(work)
        except StopIteration as done:
            result: _Result = done.value
            return result


class Subnetwork(NamedTuple):
    """Publication `i` has the links from `starts[i]` to `starts[i + 1]`. Attributes are numbered afresh."""

    starts: Array
    attributes: Array
    ties: Array
    weights: Array
    numbers: Array
    """Each attribute's number in the whole network."""
    uses: Array
    """How many of these publications have each attribute."""


def extract(network: Network, rows: Array, scratch: Array | None = None, words: bool = False) -> Subnetwork:
    """Copy out some rows. `scratch` is a zero for each attribute in the network, and is left so."""
    if scratch is None:
        scratch = np.zeros(network.attributes.size, np.int32)
    return Subnetwork(*_extract(network.publications.data, network.links.data, rows, scratch, words))


@kernel
def _extract(
    publications: Array, links: Array, rows: Array, scratch: Array, words: bool
) -> tuple[Array, Array, Array, Array, Array, Array]:
    starts = np.zeros(len(rows) + 1, np.int64)
    for member, row in enumerate(rows):
        end = publications[row]["untied"] if words else publications[row]["words"]
        starts[member + 1] = starts[member] + end - publications[row]["start"]
    total = starts[-1]
    attributes, ties, weights = np.empty(total, np.int32), np.empty(total, np.int64), np.empty(total, np.float32)
    numbers, uses = np.empty(total, np.int32), np.empty(total, np.int32)
    distinct = filled = 0
    for member, row in enumerate(rows):
        first = publications[row]["start"]
        for link in links[first : first + starts[member + 1] - starts[member]]:
            if scratch[link["attribute"]] == 0:
                numbers[distinct], uses[distinct] = link["attribute"], 0
                distinct += 1
                scratch[link["attribute"]] = distinct
            attribute = scratch[link["attribute"]] - 1
            attributes[filled], ties[filled], weights[filled] = attribute, link["tie"], link["weight"]
            uses[attribute] += 1
            filled += 1
    for number in numbers[:distinct]:
        scratch[number] = 0
    return starts, attributes, ties, weights, numbers[:distinct], uses[:distinct]
