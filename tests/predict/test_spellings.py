"""Numbers sent as text, and the two ways in which Unicode writes an accent."""

import random
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import Feed

SALES = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
ONE, TWO = (normalize(form, "Évry") for form in ("NFC", "NFD"))


def sales(count=60):
    draw = random.Random(0)
    rows = [{"qty": draw.randrange(400), "price": round(draw.uniform(-5, 50), 2)} for _ in range(count)]
    return [row | {"y": round(2 * row["qty"] + row["price"], 2)} for row in rows]


def predicted(pipeline, rows):
    return [each["prediction"] for each in Feed(pipeline).send(*rows)]


def test_numbers_sent_as_text_are_learned_as_numbers():
    quoted = [{name: str(value) for name, value in row.items()} for row in sales()]
    assert predicted(SALES, quoted) == predicted(SALES, sales())


@pytest.mark.parametrize("fields", [{"zip": "90210"}, {"storeId": "7"}, {"x": "007"}, {"x": "1" * 16}])
def test_a_code_stays_a_category(fields):
    (feed := Feed(SALES)).send(fields | {"y": 1})
    assert list(feed.models.state()["models"][0][1]["types"]["pinned"].values()) == ["text"]


@pytest.mark.parametrize("model", ["linear", None])
def test_other_text_makes_such_a_feature_a_category_and_rejects_nothing(model):
    feed = Feed({name: value for name, value in (SALES | {"model": model}).items() if value})
    sizes = ["38", "n/a", "42", "XL", *random.Random(0).choices(["38", "42", "XL"], k=200)]
    feed.send(*[{"size": size, "y": 1 + 8 * (size == "42")} for size in sizes])
    assert feed.dead_letters == []
    assert feed.query("predict", size="42")["prediction"] > 6 > feed.query("predict", size="XL")["prediction"]


def test_a_stray_word_among_many_numbers_is_a_missing_value():
    rows = sales(200)
    quoted = [{name: str(value) for name, value in row.items()} for row in rows]
    quoted[90]["qty"], rows[90]["qty"] = "unknown", None
    assert predicted(SALES, quoted) == predicted(SALES, rows)


def test_a_target_that_is_no_number_shows_itself_and_the_setting():
    (feed := Feed(SALES)).send({"x": 1, "y": "high"})
    assert feed.dead_letters[0]["reason"] == "y: expected a number (classes need `task: classification`), got 'high'"


def test_a_tree_shows_the_text_that_it_cannot_take_and_its_own_setting():
    feed = Feed(SALES | {"task": "classification", "model": "tree.HoeffdingTreeClassifier"})
    feed.send({"city": "Lyon", "x": 1, "y": "a"})
    assert "('Lyon')" in (reason := feed.dead_letters[0]["reason"])
    assert "`nominal_attributes`" in reason


@given(st.lists(st.sampled_from([ONE, TWO, "Lyon"]), min_size=40, max_size=40))
def test_both_spellings_are_one_category_flag_and_key(cities):
    def rows(spelled):
        return [
            {"city": city, "near": [city], "shop": city, "y": len(normalize("NFC", city).encode())} for city in spelled
        ]

    pipeline = SALES | {"ignore": ["shop"], "features": {"windows": [{"of": "y", "by": "shop", "over": "1h"}]}}
    assert predicted(pipeline, rows(cities)) == predicted(pipeline, rows(normalize("NFC", each) for each in cities))


def test_a_class_is_published_as_it_was_first_spelled():
    feed = Feed(SALES | {"task": "classification", "max_classes": 2})
    feed.send(*[{"x": x, "y": y} for x, y in [(1, TWO), (0, "Lyon"), (1, ONE), (1, ONE)]])
    assert (list(feed.predictions[-1]["probabilities"]), feed.dead_letters) == ([TWO, "Lyon"], [])


@pytest.mark.parametrize(("learned", "asked"), [(TWO, TWO), (ONE, TWO), (ONE, ONE)])
def test_a_model_from_an_earlier_version_knows_what_it_learned(learned, asked):
    def without_the_rule(feed):
        state = feed.models.state()
        state["models"][0][1]["types"]["composes"] = False
        feed.models.restore(state)

    old, new = Feed(SALES), Feed(SALES)
    without_the_rule(old)
    old.send(*[{"city": city, "y": y} for city, y in [(learned, 9), ("Lyon", 1)] * 30])
    state = old.models.state()
    del state["models"][0][1]["types"]["composes"]
    new.models.restore(state)
    assert new.query("predict", city=asked)["prediction"] == old.query("predict", city=learned)["prediction"] > 6
