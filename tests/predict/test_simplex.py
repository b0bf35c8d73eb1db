import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.learners.tuning import Integer, Log, NelderMead, Real

unit = st.floats(0, 1)


def distances(search, target):
    return [math.dist(point, target) for point in search.ask()]


@given(st.lists(st.tuples(unit, unit), min_size=1, max_size=3))
def test_the_search_closes_in_on_the_bottom_of_a_bowl_without_leaving_the_cube(pairs):
    start, target = zip(*pairs, strict=True)
    search = NelderMead(start, tolerance=0.001)
    for _ in range(3):
        while not search.converged and search.rounds < 300:
            assert all(0 <= coordinate <= 1 for point in search.ask() for coordinate in point)
            search.tell(distances(search, target))
        search.restart()
    assert math.dist(search.best, target) < 0.05


def test_five_candidates_join_the_vertices_after_the_first_round():
    search = NelderMead([0.5, 0.5])
    assert search.tell([3, 1, 2]) == [1, 2, 0]
    assert len(search.ask()) == 3 + 5


def test_a_point_that_diverged_loses():
    search = NelderMead([0.5, 0.5])
    assert search.tell([math.nan, 1e300, 2]) == [2, 1, 0]


def test_a_restored_search_continues_alike():
    search, restored = NelderMead([0.1, 0.9]), NelderMead([0.1, 0.9])
    for _ in range(4):
        search.tell(distances(search, [0.7, 0.3]))
    restored.restore(search.state())
    assert restored.ask() == search.ask()


@pytest.mark.parametrize("span", [Real(-2, 3), Log(1e-5, 10), Integer(1, 9), Integer(10, 1000, log=True)])
@given(position=unit)
def test_a_range_maps_its_values_both_ways(span, position):
    value = span.value(position)
    assert span.low <= value <= span.high
    assert span.value(span.position(value)) == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize(("kind", "low", "high"), [(Real, 1, 1), (Real, 0, math.inf), (Log, 0, 1), (Integer, 0.5, 2)])
def test_an_impossible_range_is_refused(kind, low, high):
    with pytest.raises(ValueError, match="low"):
        kind(low, high)


def test_the_search_does_not_import_river():
    code = "import sys, tailrace.learners.tuning; sys.exit('river' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
