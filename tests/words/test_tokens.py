import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.learners.words import tokenize
from tailrace.learners.words.reader import Reader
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
        ("see www.example.org or pic.example.com/Ab3 and/or ask", ["see", "or", "and", "or", "ask"]),
        ("Q&amp;A: it&#39;s <a href='/x'>caf&eacute;</a><br>time", ["q", "a", "it's", "café", "time"]),
        ("<style>p {color: red}</style><p>if a < b</p><!-- hidden -->", ["if", "a", "b"]),
        ("The U.S., U.S troops and us", ["the", "u.s.", "u.s.", "troops", "and", "us"]),
        ("F.D.A. or FDA. A. Smith", ["fda", "or", "fda", "a", "smith"]),
        ("men\u00adin\u200bgi\u200dtis \ufeffvi\u2060rus", ["meningitis", "virus"]),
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


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("zh", "世界卫生组织警告H7N9扩散", ["世界", "卫生", "组织", "警告", "h7n9", "扩散"]),
        ("japanese", "#東京 でインフルエンザの感染", ["#東京", "で", "インフルエンザ", "の", "感染"]),
    ],
)
def test_a_language_without_spaces_is_segmented(language, text, words):
    tokens = Reader([language], ()).read(text)
    assert [tokens.word(position) for position in range(len(tokens.hashes))] == words


@pytest.mark.parametrize(("language", "text", "left"), [("german", "Der Hund und die Katze", 2), ("fr", "le chien", 1)])
def test_the_stop_words_of_a_language_are_left_out(language, text, left):
    assert len(Reader((), language).read(text).hashes) == left
