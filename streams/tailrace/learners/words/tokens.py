"""Cutting text into words."""

import codecs
import functools
import re
import unicodedata

import msgspec
import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.core.markup import without_markup
from tailrace.learners.words.arrays import Hashes, Ids
from tailrace.learners.words.function_words import ENGLISH_STOP_WORDS

MAX_WORD_LENGTH = 64

_INVISIBLE = re.compile("[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_LINK = re.compile(r"https?://\S+")
_BARE_LINK = re.compile(r"\bwww\.\S+|(?<![\w.-])(?:[a-z0-9-]++\.)++(?:com|org|net|gov|edu|[a-z]{2})/\S+")
_BARE_LINK_HINT = re.compile(r"\.(?:(?<=www\.)|[a-z]{2,3}/)")
# It begins at the first dot, since a pattern that begins with a literal is many times quicker.
_ABBREVIATION = re.compile(r"\.(?<=(?<![\w.'])[^\W\d_]\.)[a-zа-я](?:\.[a-zа-я])*+(?!\w)(?:\.(?!\w))?")  # noqa: RUF001
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+")
# NFKC leaves neither of these in a text, so they are free to mark a dot inside a word, and a segmenter's cut.
_INNER_DOT, _CUT = "\N{ONE DOT LEADER}", "\N{HAIR SPACE}"
_SPACE, _JOINT, _SIGN, _APOSTROPHE, _IDEOGRAPH, _MARK, _DIGIT, _LETTER = range(8)
_IDEOGRAPH_BLOCKS = [(0x3041, 0x3097), (0x3400, 0x4DC0), (0x4E00, 0xA000), (0x20000, 0x40000)]


class Tokens(msgspec.Struct, gc=False):
    """A normalised text, where its words are, and a hash of each that is the same everywhere."""

    text: str
    spans: Ids
    """For each word: its start, its end, and where a word must end to form a phrase with it."""
    hashes: Hashes

    def word(self, position: int) -> str:
        return self.text[self.spans[position, 0] : self.spans[position, 1]].replace(_INNER_DOT, ".")

    def phrase(self, first: int, last: int) -> str:
        written = self.text[self.spans[first, 0] : self.spans[last, 1]]
        return written.replace(_INNER_DOT, ".").replace(_CUT, "")


def tokenize(text: str) -> list[str]:
    """Return the words of a text, case-folded. Hashtags and mentions keep their sign; markup, links and numbers go.

    >>> tokenize("Don't miss #NLP2021: 3 naïve GPT-based <b>Ideas</b> &amp; the U.S. F.D.A., https://example.org/x")
    ["don't", 'miss', '#nlp2021', 'naïve', 'gpt', 'based', 'ideas', 'the', 'u.s.', 'fda']
    """
    tokens = scan(text)
    return [tokens.word(position) for position in range(len(tokens.hashes))]


def scan(text: str, segment: bool = False) -> Tokens:
    """Find the words of a text without making a string of each. To `segment`, cut scripts without spaces into words."""
    text = _normalised(text)
    if segment and not text.isascii():
        text = _UNSPACED.sub(_segmented, text)
    # The two spaces let the kernel look ahead without a check.
    codes = np.frombuffer(f"{text}  ".encode("utf-32", "replace"), np.uint32, offset=len(codecs.BOM_UTF32))
    spans, hashes = np.empty((len(text), 3), np.int32), np.empty(len(text), np.uint64)
    words = _scan(codes, _character_classes(segment), spans, hashes)
    return Tokens(text, spans[:words], hashes[:words])


def _normalised(text: str) -> str:
    if "<" in text or "&" in text:
        text = without_markup(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = text.casefold()
    if "://" in text:
        text = _LINK.sub("  ", text)
    if _BARE_LINK_HINT.search(text):
        text = _BARE_LINK.sub("  ", text)
    return _ABBREVIATION.sub(_undotted, text)


def _undotted(rest: re.Match[str]) -> str:
    """Read "F.D.A." as "FDA", but keep "U.S." and "W.H.O." apart from the pronouns."""
    letters = rest[0].replace(".", "")
    if rest.string[rest.start() - 1] + letters in ENGLISH_STOP_WORDS:
        return _INNER_DOT + _INNER_DOT.join(letters) + _INNER_DOT
    return letters


def _segmented(run: re.Match[str]) -> str:
    from icu4py.breakers import WordBreaker

    after_sign = run.string[run.start() - 1 : run.start()] in ("#", "@")
    return _CUT * (not after_sign) + _CUT.join(WordBreaker(run[0], "und")) + _CUT


@functools.cache
def _character_classes(segmented: bool) -> NDArray[np.uint8]:
    by_category = {"L": _LETTER, "M": _MARK, "N": _DIGIT}
    classes = np.full(0x110000, _SPACE, np.uint8)
    classes[:0x20000] = [by_category.get(unicodedata.category(chr(code))[0], _SPACE) for code in range(0x20000)]
    for start, end in _IDEOGRAPH_BLOCKS:
        classes[start:end] = _LETTER if segmented else _IDEOGRAPH
    for characters, role in {
        "#@": _SIGN,
        "'": _APOSTROPHE,
        "_": _DIGIT,
        _INNER_DOT: _MARK,
        f" -{_CUT}": _JOINT,
    }.items():
        classes[list(map(ord, characters))] = role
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
            spans[words, 2] = start - (classes[codes[start - 1]] == _JOINT)
            words += 1
    return words


@kernel
def _mixed(value: np.uint64, code: np.uint32) -> np.uint64:
    product = (value ^ np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
    return product ^ (product >> np.uint64(32))
