"""Finding each term's independent uses in the samples, and the words around them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.words.arrays import CONTEXT, ECHO, END, GAP, Counts, Ids, Roles

_MOST_USES_IN_DOCUMENT = 32


class Text(NamedTuple):
    """Several periods' samples, newest first, parted into what is context and what is tested."""

    tokens: Ids
    """The words that are contexts. Function words shift with style, and tags with who is talking, not with meaning."""
    subjects: Ids
    """The independent uses of the terms in question, and `END` after each document."""
    positions: Ids
    """Where in `tokens` each of those ends."""
    period_ends: Counts
    """In `subjects`."""
    sizes: Counts
    """The length of each sample."""
    counts: Counts
    """By term, in all the samples."""
    counts_now: Counts


class Uses(NamedTuple):
    """Where in `tokens` each term's sampled uses are: the newest period's first, document by document."""

    tokens: Ids
    starts: Counts
    """By term: where its stretch of `positions` and `documents` starts."""
    splits: Counts
    """By term: where its uses in earlier periods start."""
    ends: Counts
    positions: Ids
    documents: Ids
    """The number of each use's document, among the term's own documents."""
    documents_now: Ids
    documents_before: Ids


def parted(samples: Sequence[Ids], depths: Ids, roles: Roles, lengths: Roles) -> Text:
    """A term is in question in the first `depths[term]` samples, and takes up `lengths[term]` of the tokens."""
    tokens, subjects, positions = np.empty((3, sum(map(len, samples)) + 1), np.int32)
    sizes = np.array(list(map(len, samples)), np.int64)
    text = Text(tokens, subjects, positions, np.zeros_like(sizes), sizes, *np.zeros((2, len(depths)), np.int64))
    words = uses = 0
    for period, sample in enumerate(samples):
        words, uses = _part(sample, period, depths, roles, lengths, text, words, uses)
        text.period_ends[period] = uses
        if not period:
            text.counts_now[:] = text.counts
    return text._replace(tokens=tokens[:words], subjects=subjects[:uses])


@kernel
def _part(
    sample: Ids, period: int, depths: Ids, roles: Roles, lengths: Roles, text: Text, words: int, uses: int
) -> tuple[int, int]:
    """Each entry is written, and kept only by moving on, since a branch here cannot be predicted."""
    tokens, subjects, positions, counts = text.tokens, text.subjects, text.positions, text.counts
    for token in sample:
        if token < 0:
            tokens[words], subjects[uses] = token, token
            words += token == END or (words > 0 and tokens[words - 1] != GAP)
            uses += token == END
            continue
        term = np.uint32(token & ~ECHO)
        tokens[np.uint32(words)] = term
        words += lengths[term] == 1
        counts[term] += 1
        subjects[np.uint32(uses)], positions[np.uint32(uses)] = term, words - 1
        uses += (token < ECHO) & (roles[term] != CONTEXT) & (period < depths[term])
    return words, uses


@kernel
def find_uses(text: Text, depths: Ids, most_documents: int) -> Uses:
    """Locate each term's uses in at most `most_documents` of the first period, and twice as many of the others."""
    words = len(depths)
    starts = np.zeros(words, np.int64)
    size = 0
    for word in range(words):
        starts[word] = size
        size += min(text.counts[word], 3 * most_documents * _MOST_USES_IN_DOCUMENT) if depths[word] else 0
    splits, ends = starts.copy(), starts.copy()
    positions, documents = np.empty(size, np.int32), np.empty(size, np.int32)
    now, before = np.zeros(words, np.int32), np.zeros(words, np.int32)
    last_document, allowance = np.zeros(words, np.int32), np.zeros(words, np.int32)
    depths = depths.copy()
    period, document = 0, 1
    for use, word in enumerate(text.subjects):
        while use >= text.period_ends[period]:
            period += 1
        document += word == END
        if word < 0 or period >= depths[word]:
            continue
        if last_document[word] != document:
            last_document[word], allowance[word] = document, _MOST_USES_IN_DOCUMENT
            if period == 0 and now[word] < most_documents:
                now[word] += 1
            elif period > 0 and before[word] < 2 * most_documents:
                before[word] += 1
            else:
                allowance[word] = 0
                if period:
                    depths[word] = 0  # It has all that it may have.
        if allowance[word]:
            allowance[word] -= 1
            positions[ends[word]], documents[ends[word]] = text.positions[use], now[word] + before[word] - 1
            ends[word] += 1
            splits[word] += period == 0
    return Uses(text.tokens, starts, splits, ends, positions, documents, now, before)


@kernel
def windows(tokens: Ids, positions: Ids, length: int, window: int) -> Ids:
    """Return the tokens around the term of `length` words that ends at each position; `END` in other documents."""
    spans = np.empty((len(positions), 2 * window), np.int32)
    # Copying first, with no branch on what is read, lets the processor overlap the cache misses.
    for use, position in enumerate(positions):
        for offset in range(2 * window):
            near = position + offset - window + 1 - length * (offset < window)
            spans[use, offset] = tokens[np.uint32(near)] if 0 <= near < len(tokens) else END
    for use in range(len(positions)):
        left = right = 0
        for distance in range(window):
            before, after = np.uint32(window - 1 - distance), np.uint32(window + distance)
            left = spans[use, before] = END if left == END else spans[use, before]
            right = spans[use, after] = END if right == END else spans[use, after]
    return spans
