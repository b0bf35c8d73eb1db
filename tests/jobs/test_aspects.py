import pickle

import numpy as np
import pandas as pd
import pytest

from tailrace.core.errors import TailraceError
from tailrace.offline.text.aspects import AspectTagger

WORDS = {"food": ["pizza", "crust", "cheese", "sauce"], "service": ["waiter", "manners", "greeting", "bill"]}
SEEDS = {"food": ["pizzas"], "service": ["waiter"]}
SEED_FILE = "aspect,word,polarity\nfood,pizzas,\nservice,waiter,\n,meh,negative\n"


def reviews(count=80):
    random = np.random.default_rng(0)
    aspects = ["food", "service"] * (count // 2)
    return [" ".join(random.choice(WORDS[aspect], 2, replace=False)) for aspect in aspects], aspects


def test_texts_without_a_seed_are_tagged_by_the_words_that_go_with_seeds():
    texts, aspects = reviews()
    model = AspectTagger(SEEDS).fit(texts)
    assert model.predict(texts).tolist() == [[each == "food", each == "service"] for each in aspects]
    assert model.match(texts).any(axis=1).mean() < 0.7
    assert model.transform(["unheard of"]).tolist() == [[0, 0]]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).transform(texts), model.transform(texts))


@pytest.mark.parametrize("seed", range(3))
def test_the_objective_never_rises(seed):
    random = np.random.default_rng(seed)
    texts = [" ".join(random.choice(WORDS["food"] + WORDS["service"], 3)) for _ in range(40)]
    losses = AspectTagger(SEEDS, rounds=20, prior=3.0, beta=0.5).fit(texts).losses_
    assert np.all(np.diff(losses) <= 1e-9)
    assert losses[-1] < losses[0]


def test_extension_adds_words_of_the_same_aspect():
    model = AspectTagger(SEEDS, extend=2).fit(reviews()[0])
    for aspect, added in zip(model.aspects_, model.is_added_.T, strict=True):
        assert added.sum() == 2
        assert set(np.array(model.terms_)[added]) < set(WORDS[aspect])


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        ("cold", [-1, 0]),
        ("wasn't at all cold", [1, 0]),
        ("not that we mind cold", [-1, 0]),
        ("no, cold", [-1, 0]),
        ("cold, but top notch", [0, 1]),
    ],
)
def test_a_negation_flips_a_word_up_to_three_later_in_its_clause(text, signs):
    sentiments = {"food": {"cold": -1, "top notch": 1}, "service": {"top notch": 1}}
    assert AspectTagger(SEEDS, sentiments).fit(reviews(10)[0]).polarity([text]).tolist() == [signs]


def test_a_seed_may_be_a_phrase_in_another_language():
    model = AspectTagger({"comida": ["carne de res"], "trato": ["camarero"]}, language="spanish")
    texts = ["la carne de res", "los camareros", "carne"]
    assert model.fit(texts).match(texts).tolist() == [[True, False], [False, True], [False, False]]


def test_the_job_scores_aspects_and_polarity_against_labels(run, write, out):
    moods = {"food": ("excellent", "positive"), "service": ("meh", "negative")}
    rows = [
        {"text": f"{text} {moods[aspect][0]}", "truth": [f"{aspect}:{moods[aspect][1]}"]}
        for text, aspect in zip(*reviews(), strict=True)
    ]
    result = run("aspects", rows, seeds=write(SEED_FILE, "seeds.csv"), labels="truth")
    assert result["headline"]["scores"]["WS4ABSA"] == result["details"]["polarity_accuracy"] == 1
    assert result["headline"]["scores"]["seed match"] < 0.7
    assert pd.read_csv(out / "tags.csv")["polarity"].tolist() == ["positive", "negative"] * 40


def test_without_labels_the_job_is_scored_with_its_seeds_hidden(run, write):
    rows = [{"text": text} for text in [*reviews(400)[0], "the"]]
    result = run("aspects", rows, seeds=write(SEED_FILE, "seeds.csv"), otherwise="service")
    assert result["headline"]["scores"]["WS4ABSA"] == 1
    assert [each["texts"] for each in result["tables"]["aspects"]] == [200, 201]


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        ("aspect,word\nfood,pizza\n", {}, "at least two aspects"),
        ("aspect,word\nfood,pizza\nview,sea\n", {}, "no seed word of 'view'"),
        ("aspect,word,polarity\nfood,pizza,tasty\n", {}, "line 2: a word needs"),
        (SEED_FILE, {"otherwise": "view"}, "not among the aspects"),
        (SEED_FILE, {"labels": "text"}, "is not one of food, service"),
        (SEED_FILE, {"language": "elvish"}, "no stemmer for 'elvish'"),
    ],
)
def test_unsuitable_seeds_and_options_are_refused(run, write, seeds, options, message):
    rows = [{"text": text} for text in reviews(10)[0]]
    with pytest.raises(TailraceError, match=message):
        run("aspects", rows, seeds=write(seeds, "seeds.csv"), lexicon=False, **options)
