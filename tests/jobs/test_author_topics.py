import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rig.planted_topics import in_common, match, plant, regrouped
from tailrace.core.errors import TailraceError
from tailrace.offline.topics import AuthorTopics
from tailrace.offline.topics.sampler import Sampler

PLANTED = plant(0, documents=400, topics=6)
QUICK = {"max_topics": 8, "sweeps": 60}
WORDS = {
    "sport": ["goal", "match", "team", "coach", "league", "score", "player", "stadium"],
    "food": ["flour", "oven", "butter", "sugar", "recipe", "dough", "salt", "yeast"],
}


def posts(count=60):
    random = np.random.default_rng(0)
    kinds = ["sport", "food"] * (count // 2)
    return [
        {"text": f"<p>The {' '.join(random.choice(WORDS[kind], 20))}</p>", "section": f"news/{kind}", "authors": by}
        for kind, by in zip(kinds, [["Ann"], ["Bob", "Cy"]] * count, strict=False)
    ]


@pytest.fixture(scope="module")
def model():
    return AuthorTopics(max_topics=30).fit(PLANTED.texts, sections=PLANTED.sections, authors=PLANTED.authors)


def test_planted_topics_sections_and_authors_are_found(model):
    true, found, common = match(model, PLANTED)
    assert len(model.shares_) == 6
    assert common.min() > 0.8
    assert in_common(model.section_mixes_, PLANTED.section_mixes, true, found) > 0.88
    assert in_common(model.author_mixes_, PLANTED.author_mixes, true, found) > 0.75
    assert model.author_share_ == pytest.approx(0.4, abs=0.15)


def test_leaves_fall_into_their_branches_without_being_told_them():
    leaves = [["/".join(path)] for path in PLANTED.sections]
    fitted = AuthorTopics(max_topics=30, sweeps=60).fit(PLANTED.texts, sections=leaves, authors=PLANTED.authors)
    assert regrouped(fitted, PLANTED) == 1


def test_an_unknown_section_counts_as_the_one_above_it(model):
    mixes = model.transform(["", ""], sections=[["b0", "new"], ["new"]], authors=[["nobody"], []])
    assert mixes == pytest.approx(np.array([model.section_mixes_["b0",], model.section_mixes_[()]]))


def test_completion_does_not_see_the_half_that_it_predicts(model):
    first = model.vocabulary_[0]
    chances = np.exp(model.complete([f"{first} {word}" for word in model.vocabulary_])[:, 1])
    assert chances.sum() == pytest.approx(1)


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(2, 9))
def test_the_samplers_counts_agree_with_its_assignments(model, seed, topics):
    corpus = model._corpus([[0, 1, 1, 2], [], [3, 3, 0]], [["b0"], [], ["b0"]], None)
    sampler = Sampler(corpus, np.zeros(2, np.int32), np.arange(2), topics, 0.1, seed)
    counts, mixes = sampler.run(15)
    by_word, draws = np.zeros_like(sampler.seating.by_word), sampler.seating.draws
    np.add.at(by_word, (corpus.words, sampler.seating.topics), 1)
    assert (by_word == sampler.seating.by_word).all()
    assert draws.min() >= 0
    assert draws.sum() == (sampler.seating.tables >= 0).sum()
    assert counts.sum(axis=1) == pytest.approx([2, 2, 1, 2])
    assert mixes.sum(axis=1) == pytest.approx(1)


def test_the_job_says_who_writes_about_what(run, out):
    result = run("author-topics", [*posts(), {"text": " "}])
    topics = {frozenset(each["words"].split()[:8]) for each in result["tables"]["topics"]}
    assert topics == set(map(frozenset, WORDS.values()))
    about = {each["author"]: each["topic"].split()[1] for each in result["tables"]["authors"]}
    about |= {each["section"]: each["topic"].split()[1] for each in result["tables"]["sections"]}
    assert {about["Ann"], about["news / sport"]} <= set(WORDS["sport"])
    assert {about["Cy"], about["news / food"]} <= set(WORDS["food"])
    assert "have no text" in result["warnings"][0]
    assert pd.read_csv(out / "texts.csv").shape == (60, 3)


def test_the_usual_share_is_the_one_in_the_table_of_topics_and_no_contraction_is_a_word(run):
    extra = " That's it's can't let's we\u2019re I'd RT @fan " + "coach's " * 30
    rows = [each | {"text": each["text"] + extra * (each["authors"] == ["Ann"])} for each in posts()]
    tables = run("author-topics", rows + rows[1:20:2], **QUICK)["tables"]
    shares = [each["share"] for each in tables["topics"]]
    assert shares == sorted(shares, reverse=True)
    for each in tables["sections"] + tables["authors"]:
        assert each["share"] / each["times_usual"] == pytest.approx(shares[int(each["topic"].split(":")[0]) - 1])
    found = {word for each in tables["topics"] for word in each["words"].split()}
    assert found - {*WORDS["sport"], *WORDS["food"]} == {"coach's"}


def test_a_tree_beats_flat_topics_on_short_texts(run):
    short = plant(1, documents=800, topics=6, length=10, vocabulary=150)
    rows = [{"text": text, "section": path, "authors": by} for text, path, by in zip(*short[:3], strict=True)]
    result = run("author-topics", rows, max_topics=15, sweeps=50)
    assert result["headline"]["winner"] == "topics with sections and authors"


def test_levels_in_columns_of_a_csv_file_give_the_same_as_paths(run):
    table = pd.DataFrame(posts())
    table = table.assign(top="news", kind=table.pop("section").str[5:], authors=table["authors"].str.join("; "))
    first, second = run("author-topics", posts(), **QUICK), run("author-topics", table, section=["top,kind"], **QUICK)
    assert [first["tables"][name] == second["tables"][name] for name in ("sections", "authors")] == [True, True]


def test_texts_alone_get_flat_topics(run):
    result = run("author-topics", [{"text": each["text"]} for each in posts()], **QUICK)
    assert list(result["headline"]["scores"]) == ["flat topics", "word frequencies"]
    assert "no sections or authors" in result["warnings"][0]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"text": "the and 12"}, {}, "only 0 words"),
        ({}, {"authors": "by"}, "no column 'by'"),
        ({"authors": [{"name": "Ann"}]}, {}, "line 1: authors: expected a list of names"),
        ({"section": "a/" * 11}, {}, "11 levels"),
    ],
)
def test_unsuitable_texts_are_refused(run, changes, options, message):
    with pytest.raises(TailraceError, match=message):
        run("author-topics", [each | changes for each in posts()], **options)


def test_too_few_texts_are_refused(run):
    with pytest.raises(TailraceError, match="too few texts: 10"):
        run("author-topics", posts(10))
