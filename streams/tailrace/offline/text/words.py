"""Cuts texts into words, for the batch methods. Numbers are words too, and a Chinese character is one by itself."""

import unicodedata
from collections.abc import Collection, Iterable

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tailrace.offline.errors import Unsuitable

_LETTERS = r"[\w--\p{Han}]+"
_WORD = regex.compile(rf"\p{{Han}}|{_LETTERS}(?:[-'\u2019]{_LETTERS})*", regex.V1)
_WORD_OR_SIGN = regex.compile(rf"https?://\S+|({_WORD.pattern})|\S", regex.V1)
_CONTENT_WORDS = "amount bill bottom detail empty fire front full interest name serious side system thick thin top"


def fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'")


def words(text: str) -> list[str]:
    """
    >>> words("Don't use Gauss-Seidel (1874).")
    ["don't", 'use', 'gauss-seidel', '1874']
    """
    return [fold(word) for word in _WORD.findall(text)]


def spans(text: str) -> list[tuple[int, int]]:
    """Give the characters at which each of `words(text)` starts and ends."""
    return [match.span() for match in _WORD.finditer(text)]


def clauses(text: str) -> list[list[str]]:
    """Give the words between punctuation marks and links, as they are written.

    >>> clauses("Fast, cheap GPUs https://example.org now")
    [['Fast'], ['cheap', 'GPUs'], ['now']]
    """
    found: list[list[str]] = [[]]
    for word in _WORD_OR_SIGN.findall(text):
        if word:
            found[-1].append(word)
        else:
            found.append([])
    return [clause for clause in found if clause]


def stop_list(given: Collection[str] | None) -> frozenset[str]:
    """Without a list, take scikit-learn's English one, less the content words that it has."""
    return frozenset(map(fold, ENGLISH_STOP_WORDS - set(_CONTENT_WORDS.split()) if given is None else given))


def is_content(word: str, stop_words: frozenset[str]) -> bool:
    return word not in stop_words and not word.isdigit() and not word.endswith(("n't", "'m", "'re", "'ve", "'ll"))


def check_texts(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise Unsuitable("expected a list of texts")
    return listed
