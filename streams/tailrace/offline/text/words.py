"""Cuts texts into words, for the batch methods. Numbers are words too, and a Chinese character is one by itself."""

import html
import unicodedata
from collections.abc import Collection, Iterable

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tailrace.offline.errors import Unsuitable

_LETTERS = r"[\w--\p{Han}]+"
BREAK_IN_WORD = regex.compile(r"[-\u2010\u00ad][ \t]*\r?\n[ \t]*|\u00ad")
_JOINT = rf"{BREAK_IN_WORD.pattern}|[-\u2010\u2011'\u2019]"
_WORD = regex.compile(rf"\p{{Han}}|{_LETTERS}(?:(?:{_JOINT}){_LETTERS})*", regex.V1)
_WORD_OR_SIGN = regex.compile(rf"https?://\S+|({_WORD.pattern})|\S", regex.V1)
_MARKUP = regex.compile(
    r"""</?[A-Za-z][^<>]{0,300}>
    | (?i:https?://|\bwww\.)\S+ | \b(?:[a-z0-9-]{1,63}\.){1,4}[a-z]{2,6}/\S+  # links, with a scheme or without
    | (?:\b[\w.+-]{1,64})?@\w+(?:\.[a-z]+)*  # user names and mail addresses
    | ^RT\b | \b(?:RT|MT|HT)(?=:?\s{0,3}@) | \b[QA]\d{1,2}:  # marks of a repost, or of a question in a chat
    """,
    regex.VERBOSE,
)
_CONTENT_WORDS = "amount bill bottom detail empty fire front full interest name serious side system thick thin top"


def fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("\u2019", "'").replace("\u2010", "-")


def without_markup(text: str) -> str:
    """Put a bar, which ends a phrase, for each HTML tag, link, user name and mark of a repost.

    >>> without_markup("RT @who: Q7: <b>Flu</b> &amp; colds bit.ly/x1")
    '| |: | |Flu| & colds |'
    """
    return str(_MARKUP.sub("|", html.unescape(text)))


def _whole(word: str) -> str:
    return word if word.isalnum() else str(BREAK_IN_WORD.sub("", word))


def words(text: str) -> list[str]:
    """
    >>> words("Don't use Gauss-Seidel (1874).")
    ["don't", 'use', 'gauss-seidel', '1874']
    """
    return [fold(_whole(word)) for word in _WORD.findall(text)]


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
            found[-1].append(_whole(word))
        else:
            found.append([])
    return [clause for clause in found if clause]


def stop_list(given: Collection[str] | None) -> frozenset[str]:
    """Without a list, take scikit-learn's English one, less the content words that it has."""
    return frozenset(map(fold, ENGLISH_STOP_WORDS - set(_CONTENT_WORDS.split()) if given is None else given))


def is_content(word: str, stop_words: frozenset[str]) -> bool:
    """A stop word is not, nor is a number or a contraction. A noun with 's is."""
    stem = word[:-2] if word.endswith(("'s", "'d")) else word
    contracted = word == "let's" or word.endswith(("n't", "'m", "'re", "'ve", "'ll"))
    return not (word in stop_words or stem in stop_words or word.isdigit() or contracted)


def check_texts(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
        raise Unsuitable("expected a list of texts")
    return listed
