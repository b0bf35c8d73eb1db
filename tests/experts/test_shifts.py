import random

from tailrace.learners.experts import Publication
from tests.experts.papers import DAY, paper, papers, trained


def shifts_in(topics, backwards=False, **arguments):
    """Return the shifts of an author who writes on these topics in turn, each with its position."""
    model, rng, found = trained(papers(300), **arguments), random.Random(0), []
    for position, topic in enumerate(topics):
        event = paper(rng, 300 + position, topic, ["Ada"])
        event["time"] -= 2 * position * DAY * backwards
        model.learn_one(Publication(**event))
        found += [(position, shift) for shift in model.shifts]
    return found


def test_a_move_to_another_field_is_told_once_and_soon():
    ((position, shift),) = shifts_in(["stars"] * 20 + ["fish"] * 40)
    assert position < 25
    assert (shift.author, shift.left[0].name[:3], shift.entered[0].name[:3]) == ("Ada", "sky", "sea")
    assert shift.after - shift.before >= 0.6


def test_a_move_within_a_field_is_told_on_the_second_level():
    ((_, shift),) = shifts_in(["stars"] * 20 + ["planets"] * 10)
    assert shift.entered[0].level == 2


def test_a_second_move_is_told_too():
    assert len(shifts_in(["stars"] * 20 + ["fish"] * 20 + ["rocks"] * 20)) == 2


def test_a_newcomer_or_a_short_excursion_is_not_told():
    assert shifts_in(["stars"] * 4 + ["fish"] * 8) == []
    assert shifts_in(["stars"] * 30 + ["fish"] * 2 + ["stars"] * 10) == []


def test_a_busy_author_with_several_fields_is_not_told():
    assert shifts_in(random.Random(1).choices(["stars", "fish", "rocks"], [6, 2, 2], k=1000)) == []


def test_an_archive_that_arrives_newest_first_raises_nothing():
    assert shifts_in(["stars"] * 20 + ["fish"] * 20, backwards=True) == []


def test_the_watch_can_be_turned_off():
    assert shifts_in(["stars"] * 20 + ["fish"] * 20, shift_window=0) == []
