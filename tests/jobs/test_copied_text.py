import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import TailraceError
from tailrace.offline.text.copies import Copy, CopyFinder
from tailrace.offline.text.spectra import Coder
from tailrace.offline.text.words import spans


def prose(length, seed):
    return [f"w{number}" for number in np.random.default_rng(seed).integers(10**6, size=length)]


def test_one_hot_vectors_give_the_exact_match_counts():
    a, b, c = np.eye(3)
    counts = 3 * Coder(3, 1, 0).counts(np.array([a, b, a, c]), np.array([c, a, b, a]))
    assert counts == pytest.approx([1, 0, 1, 0, 3, 0, 1], abs=1e-5)


def test_random_vectors_estimate_them():
    offsets, counts = CopyFinder(dimensions=512).match_counts("a b a c", "c a b a")
    assert (offsets.tolist(), counts.round().tolist()) == ([-3, -2, -1, 0, 1, 2, 3], [1, 0, 1, 0, 3, 0, 1])


@settings(max_examples=25)
@given(st.integers(0, 300), st.integers(0, 300), st.integers(30, 400), st.sampled_from([1, 0.5]))
def test_a_run_is_found_whole_wherever_it_lies_among_the_blocks(place, start, length, keep):
    source, query = prose(700, 1), prose(300, 2)
    query[place:place] = source[start : start + length]
    finder = CopyFinder(keep=keep).fit([" ".join(prose(90, 3)), " ".join(source)])
    assert finder.search([" ".join(query)]) == [Copy(0, 1, place, start, length, length)]


def test_replaced_words_stay_in_a_run_and_an_insertion_splits_it():
    source = prose(60, 1)
    query = [*source[:10], "other", *source[11:35], "extra", *source[35:]]
    found = CopyFinder().compare(" ".join(query), " ".join(source))
    assert found == [Copy(0, 0, 0, 0, 35, 34), Copy(0, 0, 36, 35, 25, 25)]


RUN = "The well-known state-of-the-art database doesn't offer efficient real-time naive e-mail filters to co-workers"


@pytest.mark.parametrize(
    "changes",
    [
        {"-": " "},
        {"-": ""},
        {"-": "\u2010"},
        {"-": " \u2013 "},
        {"database": "data base", "filters": "fil-\r\nters", "efficient": "effi\u00adcient", "offer": "of- fer"},
        {"'": "\u02bc", "ffi": "\ufb03", "naive": "nai\u0308ve", "database": "\u201cDATA\u200dBASE\u201d"},
    ],
)
def test_spelling_does_not_hide_a_run_and_its_places_are_those_of_the_original(changes):
    changed = RUN
    for old, new in changes.items():
        changed = changed.replace(old, new)
    texts = [f"\ufb01rst Stra\u00dfe: {RUN}, we said.", f"As is clear\u2014{changed}. No more."]
    [copy] = CopyFinder().fit(texts).search()
    places = spans(texts[1])[copy.query_start :][: copy.length]
    assert (texts[1][places[0][0] : places[-1][1]], copy.matches) == (changed, copy.length)
    assert texts[0][spans(texts[0])[copy.source_start][0] :].startswith(RUN)
    assert CopyFinder().compare(*texts) == [Copy(0, 0, 2, 3, 13, 13)]


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([" ", "-", "", "-\n"]), min_size=13, max_size=13), min_size=1, max_size=4))
def test_a_run_is_found_however_its_words_are_joined(joints):
    run = prose(14, 0)
    written = ["".join(map("".join, zip(run, [*each, ""], strict=True))) for each in joints]
    queries = [" ".join([*prose(20, row + 1), each, "end"]) for row, each in enumerate(written)]
    found = CopyFinder().fit([" ".join([*prose(30, 9), *run])]).search(queries)
    assert sorted(each[:5] for each in found) == [
        (row, 0, 20, 30, len(spans(each))) for row, each in enumerate(written)
    ]


def test_every_pair_is_found_when_more_texts_share_a_run_than_there_are_candidates():
    texts = [" ".join(prose(40, row) + prose(14, 99) + prose(40, row + 50)) for row in range(30)]
    found, by_peaks = (len(CopyFinder(paper=paper).fit(texts).search()) for paper in (False, True))
    assert by_peaks < found == 30 * 29 / 2


def test_a_repetition_is_one_run_and_not_one_at_every_shift():
    assert CopyFinder().compare("la di " * 100, "la di " * 100) == [Copy(0, 0, 0, 0, 200, 200)]


def test_the_filter_halves_what_is_stored():
    full, half = (CopyFinder(keep=keep).fit(["a b"]).spectra_.nbytes for keep in (1, 0.5))
    assert half / full == pytest.approx(0.5, abs=0.01)


def test_a_search_beyond_the_limits_is_refused(run):
    with pytest.raises(TailraceError, match="the search is quadratic"):
        run("copied-text", [{"text": "a"}] * 4500)
    with pytest.raises(TailraceError, match="the limit is 1;"):
        CopyFinder(dimensions=512).fit(["a"] * 2100)


def test_the_job_reports_a_copy_once_with_its_offset(run, out):
    texts = [prose(120, seed) for seed in range(20)] + [[]]
    texts[7][5:5] = texts[2][40:70]
    result = run("copied-text", [{"id": f"d{row}", "text": " ".join(text)} for row, text in enumerate(texts)])
    [copy] = pd.read_csv(out / "all_copies.csv").itertuples()
    assert (copy.query, copy.source, copy.words, copy.offset, copy.query_word) == ("d7", "d2", 30, 35, 5)
    assert " ".join(texts[2])[copy.source_character :].startswith(copy.text.removesuffix("..."))
    assert result["headline"]["scores"]["peak of the match counts"] >= 0.8


def test_a_hyphenated_word_is_one_word_in_each_texts_place_and_length(run, out):
    hyphens = ["-", "\u2010", "\u2011", "\u00ad", "-\n", "", " "]
    rows = [{"id": f"d{n}", "text": f"a{n}-b c {RUN.replace('-', each)} z{n}"} for n, each in enumerate(hyphens)]
    run("copied-text", rows)
    copies = pd.read_csv(out / "all_copies.csv")
    assert (len(copies), {*copies["query_word"], *copies["source_word"]}) == (21, {1})
    assert copies["words"].tolist() == [21 if name == "d6" else 14 for name in copies["query"]]
    assert set(copies["source_words"]) == {14}


def test_labelled_pairs_teach_the_decision_for_the_others(run, write, out):
    source = prose(60, 99)
    rows = [{"id": row, "text": " ".join(prose(30, row) + source[: 30 * (row % 2)])} for row in range(12)]
    pairs = [{"query": row, "source": "s", "copied": bool(row % 2) if row < 10 else None} for row in range(12)]
    against = write([{"id": "s", "text": " ".join(source)}], "sources")
    run("copied-text", rows, against=against, pairs=write(pairs, "pairs"))
    decided = pd.read_csv(out / "pairs.csv")
    assert (decided["copied"].tolist(), decided["longest_run"].tolist()) == ([False, True] * 6, [0, 30] * 6)


def test_two_unrelated_texts_give_no_run_and_no_invented_figure(run):
    result = run("copied-text", [{"text": "one thing"}, {"text": "another"}])
    assert (result["details"]["runs"], set(result["headline"]["scores"].values())) == (0, {None})


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ({"query": 1, "source": 9}, "no documents have the id '9'"),
        ({"query": 1, "source": 2, "copied": True}, "at least 5"),
    ],
)
def test_unsuitable_pairs_are_refused(run, write, pair, message):
    with pytest.raises(TailraceError, match=message):
        run("copied-text", [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}], pairs=write([pair], "pairs"))
