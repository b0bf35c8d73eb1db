import pytest

from tailrace.runtime.replica.lookout import InHand
from tailrace_services.node.deaths import Deaths


def halts(*in_hand, hung=False):
    deaths = Deaths(hang=20)
    return [bool(deaths.note(-9, hung, each)) and deaths.too_many for each in in_hand]


def holding(offset, records=1):
    return InHand(("events", 0, offset), records)


def test_the_fourth_death_with_nothing_in_hand_is_a_halt():
    assert halts(*[None] * 4) == [False, False, False, True]


@pytest.mark.parametrize(("hung", "alone"), [(False, 2), (True, 3)])
def test_finding_a_fatal_event_after_other_deaths_is_no_halt(hung, alone):
    assert not any(halts(*[None] * 3, holding(7, records=50), *[holding(9)] * alone, hung=hung))


def test_deaths_on_ever_other_records_are_a_halt_in_the_end():
    assert halts(*map(holding, range(7))) == [False] * 6 + [True]
