"""Cutting text into words."""

import functools
import re
import string
import unicodedata

MAX_WORD_LENGTH = 64

_ENGLISH = """
a about after all also am an and any are as at be because been before being between both but by can could did do does
each for from had has have he her here him his how i if in into is it it's its me more most my no nor not of on only or
other our out over she should so some such than that the their them then there these they this those through to too
under until up us very was we were what when where which while who whom why will with would you your
"""
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())

_LINK = re.compile(r"https?://\S+")
_IDEOGRAPHS = "\u3040-\u309f\u3400-\u4dbf\u4e00-\u9fff"
_SEPARATORS = bytes(set(string.punctuation.encode()) - set(b"#@'_"))
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def tokenize(text: str) -> list[str]:
    """Return the words of a text, case-folded. Hashtags and mentions keep their sign; links and numbers go.

    >>> tokenize("Don't miss #NLP2021: 3 naïve GPT-based Ideas, https://example.org/x")
    ["don't", 'miss', '#nlp2021', 'naïve', 'gpt', 'based', 'ideas']
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if "://" in text:
        text = _LINK.sub(" ", text)
    words = []
    # Splitting is several times faster than the pattern, which only the unusual chunks need.
    for chunk in text.encode(errors="replace").translate(_TO_SPACES).decode().split():
        if chunk.isalpha() and chunk.isascii() and len(chunk) <= MAX_WORD_LENGTH:
            words.append(chunk)
        else:
            words += [word for word in _word().findall(chunk) if len(word) <= MAX_WORD_LENGTH and not word.isdigit()]
    return words


@functools.cache
def _word() -> re.Pattern[str]:
    # `\w` leaves out combining marks, and would cut Hindi or Arabic words at every vowel sign.
    marks = "".join(char for char in map(chr, range(0x300, 0xFE00)) if unicodedata.category(char) in ("Mn", "Mc"))
    letter = rf"[^\W{_IDEOGRAPHS}]"
    run = rf"{letter}+(?:[{marks}]+{letter}*)*"
    return re.compile(rf"#\w[\w{marks}]*|@?{run}(?:'{run})*|[{_IDEOGRAPHS}]")
