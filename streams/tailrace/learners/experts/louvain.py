"""Louvain's method on the similarity graph of publications, without building that graph.

Two publications are as similar as the sum of both their ties to each attribute they share. So the similarity of a
node to a whole community, its *pull*, is a sum over the node's own links:

    node's tie * community's links to the attribute + node's links * community's ties to the attribute

The two community totals are kept in a short list of *cells* for each attribute. A node is a publication or, when
communities are merged, a whole community.
"""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.experts.subnetwork import SLICE, Subnetwork, Work

_PIECES = 32
_MOST_SWEEPS = 6
_SETTLED = 0.01
_CELL = np.dtype([("community", "i4"), ("count", "i4"), ("tie", "i8")])


class _Nodes(NamedTuple):
    starts: Array
    attributes: Array
    counts: Array
    ties: Array
    degrees: Array


class _Cells(NamedTuple):
    """Attribute `a` has the cells from `firsts[a]` to `ends[a]`, and room up to `firsts[a + 1]`."""

    cells: Array
    firsts: Array
    ends: Array


def partition(part: Subnetwork, earlier: Array, rng: np.random.Generator) -> Work[Array]:
    """Return a community, numbered from 0, for each publication, starting from the `earlier` ones."""
    degrees = _degrees(part.starts, part.attributes, part.ties, part.uses)
    publications = _Nodes(part.starts, part.attributes, np.ones(len(part.ties), np.int32), part.ties, degrees)
    labels = _shatter(earlier, degrees, rng)
    yield len(part.ties)
    cells = yield from _settle(publications, labels, part.uses, rng)
    groups, group_labels = publications, labels
    while True:
        groups = _Nodes(*_merge(*cells, group_labels, groups.degrees))
        group_labels = np.arange(len(groups.degrees))
        cells = yield from _settle(groups, group_labels, part.uses, rng)
        if np.array_equal(group_labels, np.arange(len(group_labels))):
            break
        labels = group_labels[labels]
    yield from _settle(publications, labels, part.uses, rng)
    return _renumber(labels)


def _shatter(earlier: Array, degrees: Array, rng: np.random.Generator) -> Array:
    """Break each earlier community into random pieces, so that it can split; most grow back together.

    Louvain's own start, each node alone, would give a common attribute as many cells as it has publications,
    and so take quadratic time.
    """
    labels = _renumber(earlier)
    sizes = np.bincount(labels)
    pieces = np.ceil(sizes * (_PIECES / len(labels))).astype(np.int64)
    shattered: Array = (np.cumsum(pieces) - pieces)[labels] + rng.permutation(len(labels)) % pieces[labels]
    alone = np.flatnonzero(degrees == 0)
    shattered[alone] = pieces.sum() + np.arange(len(alone))
    return shattered


def _renumber(labels: Array) -> Array:
    renumbered: Array = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    return renumbered


def _settle(nodes: _Nodes, labels: Array, uses: Array, rng: np.random.Generator) -> Work[_Cells]:
    """Move nodes to their best community, changing `labels`, until few still move."""
    *room, volumes = _make_room(nodes.degrees, labels, uses)
    cells, done = _Cells(*room), 0
    while done < len(labels):
        done, work = _tally(nodes.starts, nodes.attributes, nodes.counts, nodes.ties, *cells, labels, done, SLICE)
        yield work
    order = rng.permutation(len(labels))
    for _ in range(_MOST_SWEEPS):
        done = moved = 0
        while done < len(order):
            visited, moves, work = _move(*nodes, *cells, volumes, labels, order[done:], SLICE)
            done, moved = done + visited, moved + moves
            yield work
        if moved <= _SETTLED * len(order):
            break
    return cells


@kernel
def _degrees(starts: Array, attributes: Array, ties: Array, uses: Array) -> Array:
    totals = np.zeros(len(uses), np.int64)
    for link, attribute in enumerate(attributes):
        totals[attribute] += ties[link]
    degrees = np.zeros(len(starts) - 1, np.int64)
    for node in range(len(degrees)):
        for link in range(starts[node], starts[node + 1]):
            degrees[node] += ties[link] * (uses[attributes[link]] - 2) + totals[attributes[link]]
    return degrees


@kernel
def _change(cells: Array, start: int, end: int, community: int, count: int, tie: int) -> int:
    """Add to a community's cell in one attribute's list, and return the list's new end."""
    for position in range(start, end):
        cell = cells[position]
        if cell["community"] == community:
            cell["count"] += count
            cell["tie"] += tie
            if cell["count"]:
                return end
            cells[position] = cells[end - 1]
            return end - 1
    cells[end]["community"], cells[end]["count"], cells[end]["tie"] = community, count, tie
    return end + 1


@kernel
def _make_room(degrees: Array, labels: Array, uses: Array) -> tuple[Array, Array, Array, Array]:
    """Return empty lists of cells, and each community's sum of degrees."""
    volumes = _sum_by(labels, degrees)
    firsts = np.zeros(len(uses) + 1, np.int64)
    for attribute in range(len(uses)):
        firsts[attribute + 1] = firsts[attribute] + min(uses[attribute], len(volumes))
    return np.empty(firsts[-1], _CELL), firsts, firsts[:-1].copy(), volumes


@kernel
def _sum_by(labels: Array, degrees: Array) -> Array:
    volumes = np.zeros(labels.max() + 1, np.int64)
    for node, community in enumerate(labels):
        volumes[community] += degrees[node]
    return volumes


@kernel
def _tally(
    starts: Array,
    attributes: Array,
    counts: Array,
    ties: Array,
    cells: Array,
    firsts: Array,
    ends: Array,
    labels: Array,
    node: int,
    budget: int,
) -> tuple[int, int]:
    """Count nodes into the cells from `node` on, until the budget is spent. Return the next one, and the work done."""
    first_link = starts[node]
    while node < len(labels) and starts[node] - first_link < budget:
        for link in range(starts[node], starts[node + 1]):
            attribute = attributes[link]
            ends[attribute] = _change(cells, firsts[attribute], ends[attribute], labels[node], counts[link], ties[link])
        node += 1
    return node, starts[node] - first_link


@kernel
def _move(
    starts: Array,
    attributes: Array,
    counts: Array,
    ties: Array,
    degrees: Array,
    cells: Array,
    firsts: Array,
    ends: Array,
    volumes: Array,
    labels: Array,
    order: Array,
    budget: int,
) -> tuple[int, int, int]:
    """Visit nodes until the budget is spent. Return how many were visited and moved, and the work done."""
    pulls, near = np.zeros(len(volumes), np.int64), np.empty(len(volumes), np.int64)
    total = max(volumes.sum(), 1)
    visited = moves = work = 0
    while visited < len(order) and work < budget:
        node = order[visited]
        visited += 1
        own, found, own_pull = labels[node], 0, 0
        for link in range(starts[node], starts[node + 1]):
            attribute, count, tie = attributes[link], counts[link], ties[link]
            own_pull -= 2 * count * tie
            work += 1 + (ends[attribute] - firsts[attribute]) // 8
            for position in range(firsts[attribute], ends[attribute]):
                cell = cells[position]
                if pulls[cell["community"]] == 0:
                    near[found] = cell["community"]
                    found += 1
                pulls[cell["community"]] += tie * cell["count"] + count * cell["tie"]
        share = degrees[node] / total
        volumes[own] -= degrees[node]
        best, best_gain = own, pulls[own] + own_pull - share * volumes[own]
        for community in near[:found]:
            gain = pulls[community] - share * volumes[community]
            if community != own and gain > best_gain:
                best, best_gain = community, gain
            pulls[community] = 0
        volumes[best] += degrees[node]
        if best != own:
            labels[node] = best
            moves += 1
            for link in range(starts[node], starts[node + 1]):
                attribute, count, tie = attributes[link], counts[link], ties[link]
                end = _change(cells, firsts[attribute], ends[attribute], own, -count, -tie)
                ends[attribute] = _change(cells, firsts[attribute], end, best, count, tie)
    return visited, moves, work


@kernel
def _merge(
    cells: Array, firsts: Array, ends: Array, labels: Array, degrees: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Make each community a node, whose links are its cells. Attributes that only it has are left out."""
    volumes = _sum_by(labels, degrees)
    starts = np.zeros(len(volumes) + 1, np.int64)
    for attribute in range(len(ends)):
        if ends[attribute] - firsts[attribute] > 1:
            for position in range(firsts[attribute], ends[attribute]):
                starts[cells[position]["community"] + 1] += 1
    for community in range(len(volumes)):
        starts[community + 1] += starts[community]
    total, filled = starts[-1], starts[:-1].copy()
    attributes, counts, ties = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total, np.int64)
    for attribute in range(len(ends)):
        if ends[attribute] - firsts[attribute] > 1:
            for position in range(firsts[attribute], ends[attribute]):
                cell = cells[position]
                link = filled[cell["community"]]
                attributes[link], counts[link], ties[link] = attribute, cell["count"], cell["tie"]
                filled[cell["community"]] += 1
    return starts, attributes, counts, ties, volumes
