import math
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.kinds.predict.leaks import find_leaks
from tailrace_services.cli.init_from import propose
from tests.predict.harness import LOGISTIC
from tests.predict.test_late_evaluation import START, run, write

ROWS = 600


def honest(seed):
    draw = random.Random(seed)
    columns = {name: [draw.gauss(5, 1) for _ in range(ROWS)] for name in "ab"}
    columns |= {"shop": draw.choices("xyz", k=ROWS), "rare": [draw.random() < 0.01 or None for _ in range(ROWS)]}
    return [a + b + draw.gauss(0, 0.7) for a, b in zip(columns["a"], columns["b"], strict=True)], columns


def named(targets, columns):
    return [set(names) for names, _ in find_leaks(targets, columns)]


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: 3 - 2 * y + math.sin(1000 * y) / 5,
        lambda y: math.exp(3 * y),
        lambda y: y > 11,
        lambda y: "high" if y > 11 else "low" if y < 9 else "usual",
        lambda y: "refunded" if y > 11 else None,
    ],
)
def test_a_function_of_the_target_is_found(leak):
    targets, columns = honest(0)
    assert named(targets, columns | {"leak": list(map(leak, targets))}) == [{"leak"}]


@pytest.mark.parametrize(("sign", "formula"), [("+", float.__add__), ("-", float.__sub__), ("/", float.__truediv__)])
def test_two_columns_that_give_the_target_are_found(sign, formula):
    _, columns = honest(0)
    [(names, how)] = find_leaks(list(map(formula, columns["b"], columns["a"])), columns)
    assert set(names) == {"a", "b"}
    assert how.startswith((f"b {sign} a", "a + b"))


def test_what_a_class_was_made_from_is_found_and_so_is_a_column_that_only_one_class_has():
    amounts, columns = honest(0)
    columns |= {"amount": amounts, "fee": [a if y > 11 else None for a, y in zip(columns["a"], amounts, strict=True)]}
    assert named([str(y > 11) for y in amounts], columns) == [{"amount"}, {"fee"}]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(), st.integers(0, ROWS))
def test_strong_honest_features_are_no_leak(seed, rows):
    targets, columns = honest(seed)
    columns = {name: values[:rows] for name, values in columns.items()}
    assert named(targets[:rows], columns) == named([str(y > 11) for y in targets[:rows]], columns) == []


def test_a_lag_a_counter_and_shops_of_different_sizes_are_no_leak():
    noise, columns = honest(0)
    smooth = [n + y for n, y in enumerate(noise)]
    assert named(smooth, {"lag": [0.0, *smooth[:-1]], "counter": list(range(ROWS))}) == []
    sizes = {"x": 10, "y": 100, "z": 1000}
    assert named([sizes[shop] + y for shop, y in zip(columns["shop"], noise, strict=True)], columns) == []


def test_init_and_evaluate_warn_alike_even_when_labels_are_late(tmp_path):
    targets, columns = honest(0)
    rows = [
        {"time": START + 60 * n, "closed": START + 60 * n + 1 + n % 50, "due": START + 60 * n + 3600, "twice": 2 * y}
        | {"a": f"{a:.2f}", "postcode": f"{n % 20:05}", "y": y}
        for n, (y, a) in enumerate(zip(targets, columns["a"], strict=True))
    ]
    model = {"model": None}
    warnings = run(tmp_path, rows, **model)["warnings"]
    assert [each.split(" looks")[0] for each in warnings] == ["closed", "twice", "a is text that always"]
    assert run(tmp_path, rows, delay="1h", **model)["warnings"] == warnings
    assert run(tmp_path, rows, column="closed", ignore=["twice"], types={"a": "number"}, **model)["warnings"] == []
    guesses = propose(write(tmp_path / "rows.jsonl", rows), "predict", "y", None).guesses
    assert {f"Warning: {each}" for each in warnings} <= set(guesses)


def shop_rows(count=60):
    draw = random.Random(0)
    for n in range(count):
        review = f"order number {n} came {draw.choice(['on time', 'rather late'])} this week"
        yield {
            "shop_id": draw.randrange(5),
            "city": draw.choice("ab"),
            "review": review,
            "y": draw.choice(["ok", "bad"]),
        }


def test_init_keeps_free_text_and_takes_numbered_ids_for_categories(tmp_path):
    proposal = propose(write(tmp_path / "rows.jsonl", list(shop_rows())), "predict", "y", None)
    assert "ignore" not in proposal.settings
    assert proposal.settings["types"] == {"shop_id": "category"}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"positive": "Bad"}, "`positive` is Bad, which none of the first labels is; did you mean 'bad'"),
        ({"types": {"shop": "category"}}, "`types` names shop, .*'shop_id'"),
        ({"features": {"text": "reviews"}}, "`features.text` names reviews"),
        ({"features": {"windows": [{"by": "town", "over": "1h"}]}}, "`features.windows` names town"),
        ({"challengers": {"plain": {"model": LOGISTIC}}}, "challenger plain learns nothing, .* text such as city"),
    ],
)
def test_a_setting_that_the_events_do_not_bear_out_gets_a_warning(tmp_path, given, words):
    [warning] = run(tmp_path, list(shop_rows()), task="classification", model="linear", **given)["warnings"]
    assert re.search(words, warning)


def test_numbers_with_separators_in_json_are_warned_of(tmp_path):
    rows = [{"price": f"{1000 + 37.5 * number:,.2f}", "y": number % 7 / 2} for number in range(60)]
    proposal = propose(write(tmp_path / "rows.jsonl", rows), "predict", "y", None)
    assert any('price holds numbers such as "1,000.00"' in guess for guess in proposal.guesses)
