"""When two keywords are the same, how alike they are otherwise, and the words of a text."""

import re
import unicodedata
import zlib

_WORD = re.compile(r"\w{2,}")
_SYMBOL = re.compile(r"(?<![\w+#&.])(?:\w+[+#]+(?![\w+#])|[B-HJ-Z](?![\w+#&'\u2019-]|\.\w))")
_SPACING = re.compile(r"[\s_\u2010-\u2015-]+")
_LONGEST_WORD = 64
_STOP_LIST = (
    "about|after|all|also|an|and|are|as|at|be|been|before|between|but|by|can|cannot|do|does|for|from|has|have|how|if|in"
    "|into|is|it|its|me|more|my|no|not|of|on|or|our|over|please|so|such|than|that|the|their|there|these|they|this"
    "|through|to|toward|towards|using|via|was|we|were|what|when|where|which|while|who|why|will|with|you|your"
)
_STOP_WORDS = frozenset(_STOP_LIST.split("|"))


def keyword_key(keyword: str) -> str:
    """Return what is left of a keyword without its case, spaces and hyphens.

    >>> keyword_key("Time-Series  data") == keyword_key("timeseries Data")
    True
    """
    return _SPACING.sub("", _fold(keyword))


def words(text: str) -> list[str]:
    """Return the words of a text that say something.

    >>> words("The Rendering of Volumes")
    ['rendering', 'volumes']
    """
    return [word for word in _WORD.findall(_fold(text)) if len(word) <= _LONGEST_WORD and word not in _STOP_WORDS]


def symbols(text: str) -> list[str]:
    """Return the names in a text that `words` loses or cuts short.

    >>> symbols("I ported a C++ parser to R, then C#. R&D's e-mail is in the U.K")
    ['C++', 'R', 'C#']
    """
    return _SYMBOL.findall(text)


def stems(text: str) -> list[str]:
    """Return `words` without their plural endings.

    >>> stems("Queries on graphs of stress")
    ['query', 'graph', 'stress']
    """
    return [_singular(word) if word[-1] == "s" and len(word) > 3 else word for word in words(text)]


def likeness(one: str, other: str) -> float:
    """Return the share of letter trigrams that two keys have in common (Dice's coefficient).

    >>> round(likeness("visualisation", "visualization"), 2)
    0.77
    """
    ones, others = _trigrams(one), _trigrams(other)
    return 2 * len(ones & others) / (len(ones) + len(others))


def signature(key: str) -> tuple[int, int]:
    """Hash a key's trigrams into 128 bits, from which `likeness` can be estimated quickly."""
    bits = 0
    for trigram in _trigrams(key):
        bits |= 1 << (zlib.crc32(trigram.encode()) & 127)
    return divmod(bits, 1 << 64)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word if word.endswith("ss") else word[:-1]


def _trigrams(key: str) -> set[str]:
    padded = f" {key} "
    return {padded[start : start + 3] for start in range(len(key))}
