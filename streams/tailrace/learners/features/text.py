"""Free text as hashed words (Weinberger et al., "Feature Hashing for Large Scale Multitask Learning", 2009)."""

import re
import unicodedata
import zlib
from collections.abc import Collection
from typing import Any

BUCKETS = 4096
MAX_CHARACTERS, MAX_WORDS = 4000, 256
SENTENCE_WORDS, SENTENCE_CHARACTERS = 6, 16
"""A sentence has at least so many words, or so many characters of a script that is written without spaces."""

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_PUNCTUATION = r"\x00-/:-@\[-`{-\xbf\u060c\u061b\u061f\u06d4\u0964\u0965\u2000-\u206f\u3000-\u303f"
_EMOJI = r"\u2600-\u27bf\U0001f300-\U0001faff"
# Words are what lies between separators, since `\w` would cut Indic words at their vowel signs.
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{1,2}})).|([{_EMOJI}]|[^\s{_PUNCTUATION}{_UNSPACED}{_EMOJI}\ufe0f]+)")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_HASHED = re.compile(r"\.#\d+\Z")


def words(text: str) -> list[str]:
    """Return a text's first different words. Where a script has no spaces, two neighbouring characters are a word.

    >>> words("Late, LATE again: 東京駅")
    ['late', 'again', '東京', '京駅', '駅']
    """
    folded = unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold()
    return list(dict.fromkeys([pair or word for pair, word in _WORD.findall(folded)]))[:MAX_WORDS]


def hashed_words(field: str, text: str, buckets: int) -> dict[str, bool]:
    """Return a flag for each word's bucket.

    >>> hashed_words("review", "Great!", 4096)
    {'review.#607': True}
    """
    return {f"{field}.#{zlib.crc32(word.encode(errors='surrogatepass')) % buckets}": True for word in words(text)}


def with_words(x: dict[str, Any], categories: Collection[str] = ()) -> dict[str, Any]:
    """Put its words in the place of each text that reads like a sentence, unless its field is one of `categories`."""
    if str not in map(type, x.values()):
        return x
    for name, value in x.items():
        if type(value) is str and is_sentence(value) and name not in categories:
            x = x | hashed_words(name, value, BUCKETS)
            del x[name]
    return x


def field_of(feature: str) -> str:
    """Return the field that a hashed word came from. Any other feature is its own field."""
    return _HASHED.sub("", feature)


def is_sentence(text: str) -> bool:
    """Tell prose from a name or a code.

    >>> [is_sentence(text) for text in ("New York City", "The parcel came two days late")]
    [False, True]
    """
    if len(text) < SENTENCE_CHARACTERS:
        return False
    opening = text[:200]
    if not opening.isascii() and len(_UNSPACED_CHARACTER.findall(opening)) >= SENTENCE_CHARACTERS:
        return True
    initials = [word[0] for word in opening.split() if word[0].isalpha()]
    return len(initials) >= SENTENCE_WORDS and 2 * sum(map(str.isupper, initials)) <= len(initials)
