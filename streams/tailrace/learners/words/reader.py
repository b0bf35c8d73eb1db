"""Reading text as one pipeline's languages and stop words have it read."""

import importlib.util
from collections.abc import Collection

import numpy as np

from tailrace.core.errors import SettingsError
from tailrace.core.languages import language_named
from tailrace.learners.words.function_words import ENGLISH_FUNCTION_WORDS, is_furniture, stop_list
from tailrace.learners.words.tokens import Tokens, scan


class Reader:
    """A language named in `stop_words` is one of the text's languages too."""

    def __init__(self, languages: Collection[str], stop_words: Collection[str]) -> None:
        named = [language_named(stop_words, "stop_words")] if isinstance(stop_words, str) else []
        given = [languages] if isinstance(languages, str) else languages
        spoken = {*named, *(language_named(each, "language") for each in given)}
        self._segment = not spoken.isdisjoint({"chinese", "japanese"})
        if self._segment and not importlib.util.find_spec("icu4py"):
            raise SettingsError("Chinese and Japanese need an extra: pip install 'tailrace[segmentation]'")
        self._function_words = ENGLISH_FUNCTION_WORDS.union(*map(self._listed, spoken))
        left_out = self._listed(named[0]) if named else stop_words
        self._stop_hashes = np.sort(self.scan(" ".join(left_out)).hashes)

    def _listed(self, language: str) -> list[str]:
        """A list's entry of several words, such as "dix-huit", says nothing of each."""
        return [tokens.word(0) for tokens in map(self.scan, stop_list(language)) if len(tokens.hashes) == 1]

    def scan(self, text: str) -> Tokens:
        return scan(text, self._segment)

    def read(self, text: str) -> Tokens:
        """Return the tokens of a text that are not stop words."""
        tokens = scan(text, self._segment)
        if not len(self._stop_hashes):
            return tokens
        nearest = self._stop_hashes.take(self._stop_hashes.searchsorted(tokens.hashes), mode="clip")
        kept = nearest != tokens.hashes
        return Tokens(tokens.text, tokens.spans[kept], tokens.hashes[kept])

    def may_be_subject(self, word: str) -> bool:
        return word not in self._function_words and not is_furniture(word)
