"""Unicode can write "é" as one character or as two. A model takes both for one category."""

from typing import Any
from unicodedata import is_normalized, normalize

from tailrace.kinds.predict.events import Features


def composed(text: Any) -> Any:
    return normalize("NFC", text) if type(text) is str else text


def all_composed(x: Features) -> Features:
    """Return `x` itself if none of its names and texts has another spelling.

    >>> all_composed({"city": "Evry".replace("E", "E\\u0301"), "n": 1}) == {"city": "\\xc9vry", "n": 1}
    True
    """
    if is_normalized("NFC", " ".join([*x, *[value for value in x.values() if type(value) is str]])):
        return x
    return {composed(name): composed(value) for name, value in x.items()}


def holds_decomposed(state: object) -> bool:
    if isinstance(state, dict):
        state = [*state, *state.values()]
    if isinstance(state, list | tuple):
        return any(map(holds_decomposed, state))
    return isinstance(state, str) and not is_normalized("NFC", state)
