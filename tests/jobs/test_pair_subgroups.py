from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import TailraceError
from tailrace.offline.graphs.pairs import PairSubgroups

PEOPLE = pd.DataFrame({"team": list("xxyy")}, index=list("abcd"))
CONTACTS = [("a", "b", 4), ("b", "a", 2), ("b", "c", 3)]


def network(seed, size=24):
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"team": np.arange(size) % 3, "site": random.integers(2, size=size)})
    people["desk"] = random.integers(4, size=size)
    pairs = [(a, b) for a, b in combinations(range(size), 2) if random.random() < (0.9 if (a - b) % 3 == 0 else 0.1)]
    return people, [(a, b, int(random.integers(1, 4))) for a, b in pairs]


def z_by_every_draw(population, draws, total):
    sums = [sum(each) for each in combinations(population, draws)]
    return (total - np.mean(sums)) / np.std(sums)


@pytest.mark.parametrize(
    ("options", "population", "draws", "mean"),
    [
        ({}, [6, 3, 0, 0, 0, 0], 2, 3),
        ({"multigraph": True}, [4, 2, 3, 0, 0, 0, 0], 3, 3),
        ({"paper": True}, [6, 3, 0, 0, 0, 0], 1, 6),
        ({"paper": True, "multigraph": True}, [4, 2, 3, 0, 0, 0, 0], 2, 3),
    ],
)
def test_z_equals_that_of_all_possible_draws(options, population, draws, mean):
    best = PairSubgroups(permutations=1, **options).fit(CONTACTS, attributes=PEOPLE).subgroups_.iloc[0]
    assert (best["rule"], best["mean_weight"]) == ("same team", mean)
    assert best["z"] == pytest.approx(z_by_every_draw(population, draws, 6))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_rules_cover_what_a_list_of_all_pairs_gives_and_no_two_cover_the_same(seed):
    people, contacts = network(seed, 9)
    model = PairSubgroups(top=100, permutations=1).fit(contacts, attributes=people)
    weights, values, covers = {(a, b): weight for a, b, weight in contacts}, people.to_dict("list"), set()
    for rule, row in zip(model.rules_, model.subgroups_.itertuples(), strict=True):
        pairs = combinations(range(9), 2)
        cover = tuple((a, b) for a, b in pairs if all((values[c][a] == values[c][b]) == same for c, same in rule))
        assert (row.pairs, row.mean_weight) == (len(cover), pytest.approx(np.mean([weights.get(p, 0) for p in cover])))
        covers.add(cover)
    assert len(covers) == model.n_rules_


def test_an_attribute_that_repeats_another_adds_no_rule():
    assert PairSubgroups(permutations=1).fit(CONTACTS, attributes=PEOPLE.assign(room=list("1122"))).n_rules_ == 2


@pytest.mark.parametrize(("agree", "pairs"), [(False, 1), (True, 2)])
def test_missing_values_agree_only_when_asked(agree, pairs):
    people = PEOPLE.assign(team=["x", "x", None, None])
    assert (
        PairSubgroups(missing_agree=agree, permutations=1).fit(CONTACTS, attributes=people).subgroups_["pairs"][0]
        == pairs
    )


def test_nothing_survives_when_the_attributes_are_unrelated():
    people, contacts = network(0)
    assert PairSubgroups().fit(contacts, attributes=people[["site", "desk"]]).subgroups_["p_corrected"].min() > 0.05


def test_the_job_finds_the_planted_rule_and_says_what_it_left_out(run, write):
    people, contacts = network(0)
    edges = pd.DataFrame([*contacts, (1, 1, 5), (1, 99, 5)], columns=["source", "target", "seconds"])
    result = run("pair-subgroups", edges, nodes=write(people.reset_index(names="id"), "nodes.csv"), weight="seconds")
    best = result["tables"]["subgroups"][0]
    assert (best["rule"], best["pairs"], best["p_corrected"]) == ("same team", 84, 0.005)
    assert len(result["warnings"]) == 2


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"id": list("aab"), "team": 1}, "'a' is listed twice"),
        ({"id": list("xyz"), "team": 1}, "joins two different nodes"),
        ({"id": list("abc"), "team": 1}, "no attribute tells pairs apart"),
        ({"id": list("abc")} | {f"a{n}": 1 for n in range(26)}, "more than the limit of 20,000"),
    ],
)
def test_unsuitable_nodes_are_refused(run, write, nodes, message):
    edges = pd.DataFrame(CONTACTS, columns=["source", "target", "weight"])
    with pytest.raises(TailraceError, match=message):
        run("pair-subgroups", edges, nodes=write(pd.DataFrame(nodes), "nodes.csv"))
