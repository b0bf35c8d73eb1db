"""How far a word's contexts in one set of documents are from those in another, and how far chance would take them.

The effect is a chi-square distance between the two sides' context counts, scaled to 1 for sides with no context in
common. Only pairs of different documents contribute, so its expectation is near 0 for an unchanged word of any
frequency. Chance is measured by dealing the same documents to the two sides at random.
"""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.words.arrays import END, Counts, Floats, Hashes, Ids

DEALS = 16
"""Divisions of the documents that are scored side by side, in SIMD lanes. The first is the true one."""
MOST_DOCUMENTS_NOW = 300
_MOST_DOCUMENTS_BEFORE = 600
_MOST_USES_IN_DOCUMENT = 32
_SMOOTHING = 4.0


class Uses(NamedTuple):
    """Where in `tokens` each word's sampled uses are: the newest period's first, document by document."""

    tokens: Ids
    starts: Counts
    """By word: where its stretch of `positions` and `documents` starts."""
    splits: Counts
    """By word: where its uses in earlier periods start."""
    ends: Counts
    positions: Ids
    documents: Ids
    """The number of each use's document, among the word's own documents."""
    documents_now: Ids
    documents_before: Ids


class Tally(NamedTuple):
    """One word's document-by-context table, as a list of its cells."""

    contexts: Ids
    """The word id of each column."""
    rows: Ids
    columns: Ids
    values: Floats


@kernel
def find_uses(tokens: Ids, period_ends: Counts, depths: Ids, counts: Counts) -> Uses:
    """Locate each word's uses in the first `depths[word]` periods of `tokens`, which hold it `counts[word]` times."""
    words = len(depths)
    starts = np.zeros(words, np.int64)
    size = 0
    for word in range(words):
        starts[word] = size
        size += counts[word] if depths[word] else 0
    splits, ends = starts.copy(), starts.copy()
    positions, documents = np.empty(size, np.int32), np.empty(size, np.int32)
    now, before = np.zeros(words, np.int32), np.zeros(words, np.int32)
    last_document, allowance = np.zeros(words, np.int32), np.zeros(words, np.int32)
    period, document = 0, 1
    for position, word in enumerate(tokens):
        while position >= period_ends[period]:
            period += 1
        document += word == END
        if word < 0 or period >= depths[word]:
            continue
        if last_document[word] != document:
            last_document[word], allowance[word] = document, _MOST_USES_IN_DOCUMENT
            if period == 0 and now[word] < MOST_DOCUMENTS_NOW:
                now[word] += 1
            elif period > 0 and before[word] < _MOST_DOCUMENTS_BEFORE:
                before[word] += 1
            else:
                allowance[word] = 0
        if allowance[word]:
            allowance[word] -= 1
            positions[ends[word]], documents[ends[word]] = position, now[word] + before[word] - 1
            ends[word] += 1
            splits[word] += period == 0
    return Uses(tokens, starts, splits, ends, positions, documents, now, before)


@kernel
def tally(uses: Uses, word: int, window: int, column_of: Ids) -> Tally:
    """Count a word's contexts in each document. `column_of` is scratch space: a zero for every word."""
    tokens, first, last = uses.tokens, uses.starts[word], uses.ends[word]
    most = 2 * window * (last - first)
    contexts, latest_cell = np.empty(most, np.int32), np.empty(most, np.int32)
    rows, columns, values = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
    width = cells = 0
    while first < last:
        row, row_start, following = uses.documents[first], cells, first
        while following < last and uses.documents[following] == row:
            following += 1
        # A document that repeats the word says more than one that does not, but less than so many documents.
        weight = np.float32(1 / np.sqrt(following - first))
        for use in range(first, following):
            for step in (-1, 1):
                for distance in range(1, window + 1):
                    context = tokens[uses.positions[use] + step * distance]  # Index -1 is an END too.
                    if context == END:
                        break
                    if context < 0 or context == word:
                        continue
                    column = column_of[context] - 1
                    if column < 0:
                        column, width = width, width + 1
                        contexts[column], column_of[context] = context, width
                    elif latest_cell[column] >= row_start:
                        values[latest_cell[column]] += weight
                        continue
                    rows[cells], columns[cells], values[cells], latest_cell[column] = row, column, weight, cells
                    cells += 1
        first = following
    for column in range(width):
        column_of[contexts[column]] = 0
    return Tally(contexts[:width], rows[:cells], columns[:cells], values[:cells])


@kernel
def effects(uses: Uses, words: Ids, hashes: Hashes, window: int, rounds: int) -> Floats:
    """Return each word's effects, indexed by word, round and deal. Deal 0 of every round is the true one."""
    result = np.zeros((len(words), rounds, DEALS), np.float32)
    column_of = np.zeros(len(uses.starts), np.int32)
    for index, word in enumerate(words):
        table, totals, squares = _shared_contexts(tally(uses, word, window, column_of))
        now, before = uses.documents_now[word], uses.documents_before[word]
        for round_ in range(rounds):
            is_now = _deal(now, now + before, hashes[word] + np.uint64(round_))
            _score(table, totals, squares, is_now, result[index, round_])
    return result


@kernel
def _shared_contexts(table: Tally) -> tuple[Tally, Floats, Floats]:
    """Pool the contexts that only one document has in column 0, and sum each column's values and squares."""
    cells_in = np.zeros(len(table.contexts), np.int32)
    for column in table.columns:
        cells_in[column] += 1
    new_column = np.empty_like(cells_in)
    width = 1
    for column, cells in enumerate(cells_in):
        new_column[column] = width if cells > 1 else 0
        width += cells > 1
    totals, squares = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for cell, value in enumerate(table.values):
        column = table.columns[cell] = new_column[table.columns[cell]]
        totals[column] += value
        squares[column] += value * value
    return table, totals, squares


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
def _score(table: Tally, totals: Floats, squares: Floats, is_now: Floats, out: Floats) -> None:
    one, zero = np.float32(1), np.float32(0)
    sums = np.zeros((len(totals), 2, DEALS), np.float32)
    for cell, value in enumerate(table.values):
        row, column = np.uint32(table.rows[cell]), np.uint32(table.columns[cell])
        for lane in range(is_now.shape[1]):
            sums[column, 0, lane] += value * is_now[row, lane]
            sums[column, 1, lane] += value * value * is_now[row, lane]
    share, top_gain, top_loss = np.zeros_like(out), np.zeros_like(out), np.zeros_like(out)
    everything = totals.sum()
    for column in range(len(totals)):
        for lane in range(len(out)):
            share[lane] += sums[column, 0, lane] / everything
    scale = zero
    for column in range(1, len(totals)):
        total, square = totals[column], squares[column]
        weight = one / (total + np.float32(_SMOOTHING))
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
