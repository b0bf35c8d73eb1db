import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from tailrace.core.errors import TailraceError
from tailrace.offline.rule_list import RuleListClassifier
from tailrace.offline.rule_list.search import data_bits
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(RuleListClassifier(bins=4, penalty=0.5))


def test_code_lengths_of_the_papers_example():
    rows = {"ABC+": 1, "ABC-": 0, "ABE+": 1, "ACE-": 0, "BC-": 0}
    X = np.repeat([[item in row for item in "ABCE"] for row in rows], 256, axis=0)
    model = RuleListClassifier(max_items=3, negations=False, exact=True).fit(X, np.repeat(list(rows.values()), 256))
    # The paper's figure leaves out the bits that give the number of rules.
    lengths = np.array([model.empty_length_, model.greedy_length_, model.length_]) - math.log2(1280)
    assert lengths == pytest.approx([1242.8, 721.6, 544.6], abs=0.05)
    assert model.optimal_


def shortest(X, y, left, itemsets):
    """Try every list, on the rows that are left."""
    best = data_bits((y & left).sum(), (~y & left).sum())
    for itemset in itemsets:
        if (covered := left & X[:, itemset].all(axis=1)).any():
            rule = (1 + len(itemset)) * math.log2(X.shape[1]) + math.log2(len(y))
            rule += data_bits((y & covered).sum(), (~y & covered).sum())
            if rule < best:
                best = min(best, rule + shortest(X, y, left & ~covered, itemsets))
    return best


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 10_000))
def test_the_exact_search_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    X = random.random((400, 3)) < 0.5
    y = random.random(400) < random.choice([0.02, 0.5, 0.98], 8)[X @ [1, 2, 4]]
    itemsets = [list(each) for size in (1, 2) for each in itertools.combinations(range(3), size)]
    model = RuleListClassifier(negations=False, exact=True, paper=seed % 2 == 0).fit(X, y)
    assert model.optimal_
    assert model.length_ == pytest.approx(math.log2(400) + shortest(X, y, np.ones(400, bool), itemsets))


def test_an_exact_search_that_is_cut_short_says_so():
    X = np.random.default_rng(0).random((500, 6))
    model = RuleListClassifier(bins=3, exact=True, max_prefixes=2).fit(X, X.sum(axis=1) > 3)
    assert not model.optimal_
    assert model.length_ <= model.greedy_length_


def customers(count, seed):
    """Monthly contracts are the wide risk. Within them, new customers with high charges are a far higher one."""
    random = np.random.default_rng(seed)
    monthly, tenure, charges = random.random(count) < 0.55, random.uniform(0, 72, count), random.uniform(20, 120, count)
    odds = np.exp(-3.4 + 2.6 * monthly + 1.5 * (tenure < 15) + 1.2 * (charges > 70) - tenure / 72)
    return np.column_stack([monthly, tenure, charges]), random.random(count) < odds / (1 + odds)


def test_a_wide_rule_hides_no_group_at_higher_risk():
    X, y = customers(20_000, 99)
    rivals = [RuleListClassifier(max_items=1), DecisionTreeClassifier(max_leaf_nodes=6)]
    models = [RuleListClassifier(), RuleListClassifier(paper=True), *rivals]
    tables = [customers(5000, seed) for seed in range(3)]
    scores = [[roc_auc_score(y, each.fit(*table).predict_proba(X)[:, 1]) for each in models] for table in tables]
    ours, papers, *others = np.mean(scores, axis=0)
    assert ours > papers + 0.01
    assert ours > max(others) - 0.005


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 10_000))
def test_no_rule_inserted_anywhere_would_shorten_the_list(seed):
    random = np.random.default_rng(seed)
    X = random.random((400, 3)) < 0.5
    y = random.random(400) < random.choice([0.02, 0.5, 0.98], 8)[X @ [1, 2, 4]]

    def length(rules):
        under = np.column_stack([*(X[:, rule].all(axis=1) for rule in rules), np.ones(400)]).argmax(axis=1)
        stated = sum((1 + len(rule)) * math.log2(3) + math.log2(400) for rule in rules)
        return math.log2(400) + stated + data_bits(np.bincount(under, y), np.bincount(under, ~y)).sum()

    model = RuleListClassifier(max_items=3, negations=False, penalty=1).fit(X, y)
    rules = [[item.column for item in rule] for rule in model.rules_]
    itemsets = [list(each) for size in (1, 2, 3) for each in itertools.combinations(range(3), size)]
    longer = [[*rules[:place], each, *rules[place:]] for each in itemsets for place in range(len(rules) + 1)]
    assert model.length_ == pytest.approx(length(rules))
    assert model.length_ <= min(map(length, longer)) + 1e-5


def test_the_list_stops_at_max_rules():
    assert len(RuleListClassifier(max_rules=2).fit(*customers(3000, 0)).rules_) == 2


def test_keep_best_saves_the_ordinary_model_where_rules_cannot_follow(run, out):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    table["high"] = table.sum(axis=1) > 0
    result = run("rule-list", table, target="high", folds=2, bins=3, max_rules=1, keep="best")
    assert (result["model"], "Use random forest" in result["summary"]) == ("random forest", True)
    assert SavedModel.load(out).predict_one(dict.fromkeys("abcd", 1))["True"] > 0.8


def shops(count=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": random.choice(list("abc"), count), "age": random.integers(18, 90, count) + 0.5})
    return table.assign(left=random.random(count) < np.where(table.shop == "b", 0.8, 0.05))


def test_names_a_planted_segment_and_saves_a_model(run, out):
    result = run("rule-list", shops(), target="left", folds=2)
    assert [each["rule"] for each in result["tables"]["rules"]] == ["if shop = b", "otherwise"]
    assert result["headline"]["scores"]["rule list"] > 0.8
    assert result["headline"]["scores"]["no rule"] == 0.5
    assert SavedModel.load(out).predict_one({"shop": "b"})["True"] > 0.7


def test_a_missing_value_is_a_condition(run):
    table = shops()
    table["left"] = np.arange(600) % 5 == 0
    table.loc[table.left, "age"] = None
    first = run("rule-list", table, target="left", folds=2)["tables"]["rules"][0]
    assert first == {"rule": "if age is missing", "rows": 120, "share": 1.0}


def test_noise_gives_no_rule(run):
    result = run("rule-list", shops().assign(left=np.random.default_rng(5).random(600) < 0.3), target="left", folds=2)
    assert result["summary"].startswith("No rule says where left is True")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (shops(), {}, "no predict pipeline, so name its column of outcomes with --target"),
        (shops(), {"target": "lefd"}, "has no column 'lefd'; did you mean 'left'"),
        (shops(), {"target": "shop"}, "expected 2 classes in the column 'shop', found 3"),
        (shops(), {"target": "left", "positive": "yes"}, "not a class of 'left'"),
        (shops(10), {"target": "left"}, "too few rows: 10"),
        (shops(), {"target": "left", "ignore": ["*"]}, "no column left"),
    ],
)
def test_refusals_name_the_cause(run, table, options, message):
    with pytest.raises(TailraceError, match=message):
        run("rule-list", table, **options)


@pytest.mark.parametrize(("columns", "options"), [(20, {"max_items": 3}), (20, {"exact": True})])
def test_too_many_candidates_are_refused(columns, options):
    X = np.random.default_rng(0).random((300, columns))
    with pytest.raises(TailraceError, match="limit for this many rows"):
        RuleListClassifier(**options).fit(X, X[:, 0] > 0.5)
