"""Cutting text into words."""

import codecs
import functools
import re
import unicodedata

import msgspec
import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.learners.words.arrays import Hashes, Ids

MAX_WORD_LENGTH = 64

_ENGLISH = """
a about after all also am an and any are as at be because been before being between both but by can could did do does
each for from had has have he her here him his how i if in into is it it's its me more most my no nor not of on only or
other our out over she should so some such than that the their them then there these they this those through to too
under until up us very was we were what when where which while who whom why will with would you your
"""
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())

_LINK = re.compile(r"https?://\S+")
_SPACE, _SIGN, _APOSTROPHE, _IDEOGRAPH, _MARK, _DIGIT, _LETTER = range(7)
_IDEOGRAPH_BLOCKS = [(0x3041, 0x3097), (0x3400, 0x4DC0), (0x4E00, 0xA000)]


class Tokens(msgspec.Struct, gc=False):
    """A normalised text, where each of its words starts and ends, and a hash of each that is the same everywhere."""

    text: str
    spans: Ids
    hashes: Hashes

    def word(self, position: int) -> str:
        return self.text[self.spans[position, 0] : self.spans[position, 1]]


def tokenize(text: str) -> list[str]:
    """Return the words of a text, case-folded. Hashtags and mentions keep their sign; links and numbers go.

    >>> tokenize("Don't miss #NLP2021: 3 naïve GPT-based Ideas, https://example.org/x")
    ["don't", 'miss', '#nlp2021', 'naïve', 'gpt', 'based', 'ideas']
    """
    tokens = scan(text)
    return [tokens.word(position) for position in range(len(tokens.hashes))]


def scan(text: str) -> Tokens:
    """Find the words of a text without making a string of each."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if "://" in text:
        text = _LINK.sub(" ", text)
    # The two spaces let the kernel look ahead without a check.
    codes = np.frombuffer(f"{text}  ".encode("utf-32", "replace"), np.uint32, offset=len(codecs.BOM_UTF32))
    spans, hashes = np.empty((len(text), 2), np.int32), np.empty(len(text), np.uint64)
    words = _scan(codes, _character_classes(), spans, hashes)
    return Tokens(text, spans[:words], hashes[:words])


@functools.cache
def _character_classes() -> NDArray[np.uint8]:
    by_category = {"L": _LETTER, "M": _MARK, "N": _DIGIT}
    classes = np.full(0x110000, _SPACE, np.uint8)
    classes[:0x20000] = [by_category.get(unicodedata.category(chr(code))[0], _SPACE) for code in range(0x20000)]
    for start, end in [*_IDEOGRAPH_BLOCKS, (0x20000, 0x40000)]:
        classes[start:end] = _IDEOGRAPH
    classes[[ord("#"), ord("@"), ord("'"), ord("_")]] = _SIGN, _SIGN, _APOSTROPHE, _DIGIT
    return classes


@kernel
def _scan(codes: NDArray[np.uint32], classes: NDArray[np.uint8], spans: Ids, hashes: Hashes) -> int:
    words = end = 0
    while end < len(codes) - 2:
        start, end = end, end + 1
        first, second = classes[codes[start]], classes[codes[end]]
        is_tag = first == _SIGN and (second >= _DIGIT or second == _IDEOGRAPH)
        if first < _DIGIT and first != _IDEOGRAPH and not is_tag:
            continue
        is_word = first != _DIGIT
        value = _mixed(np.uint64(0xCBF29CE484222325), codes[start])
        while first != _IDEOGRAPH:
            current = classes[codes[np.uint32(end)]]
            if current < _MARK:
                joins = current == _APOSTROPHE and classes[codes[end + 1]] == _LETTER
                if not (joins or (is_tag and current == _IDEOGRAPH)):
                    break
            is_word |= current == _LETTER
            value = _mixed(value, codes[np.uint32(end)])
            end += 1
        if is_word and end - start <= MAX_WORD_LENGTH:
            spans[words, 0], spans[words, 1], hashes[words] = start, end, value
            words += 1
    return words


@kernel
def _mixed(value: np.uint64, code: np.uint32) -> np.uint64:
    product = (value ^ np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
    return product ^ (product >> np.uint64(32))
