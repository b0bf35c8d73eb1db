"""Array types, and the two values that stand in a run of word ids without being words."""

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

GAP = -1
"""A token that is left out: copied text, or a word that is not in the vocabulary."""
END = -2
"""The end of a document."""
