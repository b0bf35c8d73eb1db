"""The layout of what members share: an event's head, and a table of opinions with a column for each output."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats

LAGS = 4
CONTEXT = LAGS + 2
"""The columns that precede the features: the event's number, the latest targets, and their short-term average."""
HEAD = 1 + CONTEXT
"""An event's head is the targets' level, and then the context."""

MEMBERS = (
    "trees", "corrected_trees", "quick_linear", "ridge", "neighbours", "sparse_linear", "last_value", "average",
    "steady_trees",
)  # fmt: skip
TREES, CORRECTED, QUICK, RIDGE, NEIGHBOURS, SPARSE, LAST, AVERAGE, STEADY = range(len(MEMBERS))
BLENDED = STEADY
"""How many members, from the first, the blend weighs."""
BLEND, MIXED, PUBLISHED = range(len(MEMBERS), len(MEMBERS) + 3)
"""After the members come their blend, the stack's mix of all the rows before it, and that mix calibrated."""
ROWS = PUBLISHED + 1


@kernel
def softmax(table: Floats, row: int | np.int64) -> None:
    """Turn a row of logits into probabilities. Cast a constant `row`, or numba compiles this anew for each."""
    top, total = table[row, 0], 0.0
    for output in range(table.shape[1]):
        top = max(top, table[row, output])
    for output in range(table.shape[1]):
        table[row, output] = math.exp(table[row, output] - top)
        total += table[row, output]
    for output in range(table.shape[1]):
        table[row, output] /= total
