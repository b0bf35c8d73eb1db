import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.learners.words import tokenize
from tailrace.learners.words.tokens import MAX_WORD_LENGTH


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        ("Straße, STRASSE; Ünïcödé", ["strasse", "strasse", "ünïcödé"]),
        ("cafe\u0301 caf\u00e9 \ufb01ne", ["café", "café", "fine"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Привет, мир", ["привет", "мир"]),
        ("云计算 ok", ["云", "计", "算", "ok"]),
        ("#Tag #2021 #东京 @some_one # @", ["#tag", "#2021", "#东京", "@some_one"]),
        ("it\u2019s 'quoted' dogs'", ["it's", "quoted", "dogs"]),
        ("3.14 100 3d b2b ___", ["3d", "b2b"]),
        ("see https://example.org/a?b=c now", ["see", "now"]),
        ("good\N{GRINNING FACE}day\x00here\ud800too", ["good", "day", "here", "too"]),
        ("a" * (MAX_WORD_LENGTH + 1) + " b", ["b"]),
    ],
)
def test_words_of_a_text(text, words):
    assert tokenize(text) == words


@given(st.text(), st.text())
def test_a_line_break_always_parts_words(first, second):
    assert tokenize(f"{first}\n{second}") == tokenize(first) + tokenize(second)


@given(st.text("abÉß'#@_1 -.云\u0301"))
def test_a_word_can_be_asked_for_as_it_is_reported(text):
    for word in tokenize(text):
        assert tokenize(word) == [word]
