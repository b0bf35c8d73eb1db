"""Array types, and the values that have a meaning of their own in a run of ids."""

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
ECHO = 1 << 30
"""Added to the id of a use that is no evidence of its own, such as a reply's. It still serves as context."""

Roles = NDArray[np.int8]
"""By id: how many words a term has, or `CONTEXT`."""
CONTEXT = 0
"""The role of a word that is never the subject of an alert."""
