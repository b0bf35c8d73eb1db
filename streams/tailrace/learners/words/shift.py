"""How far a word's contexts in one set of documents are from those in another, and how far chance would take them.

The effect is a weighted squared distance between the two sides' context counts, scaled to 1 for sides with no context
in common. Only pairs of different documents contribute, so its expectation is near 0 for an unchanged word of any
frequency. Chance is measured by dealing the same documents to the two sides at random.
"""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel, unlocked_kernel
from tailrace.learners.words.arrays import Floats, Hashes, Ids, Roles
from tailrace.learners.words.uses import Uses, windows

DEALS = 16
"""Divisions of the documents that are scored side by side, in SIMD lanes. The first is the true one."""
_SMOOTHING = 4.0


class Tally(NamedTuple):
    """One word's document-by-context table, as a list of its cells."""

    contexts: Ids
    """The word id of each column."""
    rows: Ids
    columns: Ids
    values: Floats


class _Shared(NamedTuple):
    """The part of a tally in contexts that several documents have, with the sums that every deal needs."""

    cells: Tally
    totals: Floats
    squares: Floats
    weights: Floats
    sizes: Floats
    """By document: its share of all contexts, those that it alone has included."""


@kernel
def tally(uses: Uses, word: int, length: int, window: int, column_of: Ids) -> Tally:
    """Count the contexts of a term of `length` words in each document. The nearest weigh most.

    `column_of` is scratch space: -1 for every word.
    """
    spans = windows(uses.tokens, uses.positions[uses.starts[word] : uses.ends[word]], length, window)
    documents = uses.documents[uses.starts[word] : uses.ends[word]]
    repeats = np.zeros(len(documents), np.float32)
    for document in documents:
        repeats[document] += 1
    contexts, rows, columns = np.empty_like(spans.ravel()), np.empty_like(spans.ravel()), np.empty_like(spans.ravel())
    latest_cell, values = np.full(spans.size, -1, np.int32), np.zeros(spans.size, np.float32)
    width = cells = row_start = 0
    for use, row in enumerate(documents):
        if use and row != documents[use - 1]:
            row_start = cells
        # A document that repeats the word says more than one that does not, but less than so many documents.
        weight = np.float32(2 / (window + 1)) / np.sqrt(repeats[row])
        for offset in range(spans.shape[1]):
            context = spans[use, offset]
            if context < 0 or context == word:
                continue
            # Whether the column or the cell is new cannot be predicted, so both are computed without a branch.
            known = column_of[np.uint32(context)]
            column = np.uint32(known + (known < 0) * (width + 1))
            width += known < 0
            latest = latest_cell[column]
            cell = np.uint32(latest + (latest < row_start) * (cells - latest))
            cells += latest < row_start
            column_of[np.uint32(context)], contexts[column], latest_cell[column] = column, context, cell
            rows[cell], columns[cell] = row, column
            values[cell] += weight * np.float32(min(offset + 1, 2 * window - offset))
    for context in contexts[:width]:
        column_of[context] = -1
    return Tally(contexts[:width], rows[:cells], columns[:cells], values[:cells])


@unlocked_kernel
def effects(
    uses: Uses, words: Ids, hashes: Hashes, lengths: Roles, importance: Floats, window: int, rounds: int
) -> Floats:
    """Return each word's effects, indexed by word, round and deal. Deal 0 of every round is the true one."""
    result = np.zeros((len(words), rounds, DEALS), np.float32)
    column_of = np.full(len(uses.starts), -1, np.int32)
    for index, word in enumerate(words):
        now, before = uses.documents_now[word], uses.documents_before[word]
        shared = _shared(tally(uses, word, lengths[word], window, column_of), now + before, importance)
        for round_ in range(rounds):
            is_now = _deal(now, now + before, hashes[word] + np.uint64(round_))
            _score(shared, is_now, result[index, round_])
    return result


@kernel
def _shared(table: Tally, documents: int, importance: Floats) -> _Shared:
    """Compact the table in place. Each entry is written, and kept only by moving on, to avoid a branch."""
    contexts, rows, columns, values = table
    cells_in = np.zeros(len(contexts), np.int32)
    for old in columns:
        cells_in[np.uint32(old)] += 1
    new_column = np.empty_like(cells_in)
    width = kept = 0
    for column in range(len(cells_in)):
        new_column[column], contexts[width] = width, contexts[column]
        width += cells_in[column] > 1
    sizes = np.zeros(documents, np.float32)
    everything = values.sum()
    for cell, old in enumerate(columns):
        sizes[np.uint32(rows[cell])] += values[cell] / everything
        rows[kept], columns[kept], values[kept] = rows[cell], new_column[np.uint32(old)], values[cell]
        kept += cells_in[np.uint32(old)] > 1
    totals, squares, weights = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    for cell in range(kept):
        totals[np.uint32(columns[cell])] += values[cell]
        squares[np.uint32(columns[cell])] += values[cell] * values[cell]
    for column in range(width):
        weights[column] = importance[contexts[column]] / np.sqrt(totals[column] + _SMOOTHING)
    return _Shared(Tally(contexts[:width], rows[:kept], columns[:kept], values[:kept]), totals, squares, weights, sizes)


@kernel
def _deal(now: int, documents: int, seed: np.uint64) -> Floats:
    """Mark `now` of the documents in each lane: the first ones in lane 0, and random ones in the others."""
    is_now = np.zeros((documents, DEALS), np.float32)
    order = np.arange(documents)
    for lane in range(DEALS):
        for drawn in range(now):
            if lane:
                seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = drawn + np.int64(((seed >> np.uint64(32)) * np.uint64(documents - drawn)) >> np.uint64(32))
                order[drawn], order[other] = order[other], order[drawn]
            is_now[order[drawn], lane] = 1
    return is_now


@kernel
def _score(shared: _Shared, is_now: Floats, out: Floats) -> None:
    (_, rows, columns, values), totals, squares, weights, sizes = shared
    one, zero = np.float32(1), np.float32(0)
    sums = np.zeros((len(totals), 2, DEALS), np.float32)
    for cell, value in enumerate(values):
        row, place = np.uint32(rows[cell]), np.uint32(columns[cell])
        for lane in range(len(out)):
            sums[place, 0, lane] += value * is_now[row, lane]
            sums[place, 1, lane] += value * value * is_now[row, lane]
    share, top_gain, top_loss = np.zeros_like(out), np.zeros_like(out), np.zeros_like(out)
    for document, size in enumerate(sizes):
        for lane in range(len(out)):
            share[lane] += size * is_now[document, lane]
    scale = zero
    for column in range(len(totals)):
        total, square, weight = totals[column], squares[column], weights[column]
        scale += weight * (total * total - square)
        for lane in range(len(out)):
            now, before = share[lane], one - share[lane]
            excess = sums[column, 0, lane] - now * total
            within_documents = before * before * sums[column, 1, lane] + now * now * (square - sums[column, 1, lane])
            term = weight * (excess * excess - within_documents)
            out[lane] += term
            top_gain[lane] = max(top_gain[lane], term if excess > 0 else zero)
            top_loss[lane] = max(top_loss[lane], zero if excess > 0 else term)
    for lane in range(len(out)):
        # One context gained or lost is a new phrase, or a change in that other word: it takes several.
        spread = share[lane] * (one - share[lane]) * scale
        out[lane] = (out[lane] - top_gain[lane] - top_loss[lane]) / spread if spread > 1e-6 else zero
