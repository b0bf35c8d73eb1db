"""Guesses from a file whether its users come back for the same item."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from tailrace.core.errors import BadFile
from tailrace.formats.files.proposal import Proposal
from tailrace.formats.files.tables import Table
from tailrace.formats.mapping import TIME, look_up

# More than the table's sample, which in a busy shop ends before anyone has come back.
_ROWS = 50_000
_TELLING_SHARE = 0.02
_ENOUGH_CHANCES = 1000


def propose_repeats(table: Table, proposal: Proposal) -> None:
    """A view, a cart and a purchase of one item are no repeat, and nor are two rows of one moment."""
    rows = chances = repeats = 0
    arrivals: dict[str, str] = {}
    firsts: dict[tuple[str, str, str], str] = {}
    for user, item, action, time in _events(table, proposal):
        rows += 1
        moment = time or str(rows)
        chances += arrivals.setdefault(user, moment) != moment
        repeats += firsts.setdefault((user, item, action), moment) != moment
    found = repeats > _TELLING_SHARE * chances
    why = f"in the first {rows:,} rows, users come back to an item that they had {repeats:,} times"
    proposal.settings["repeats"] = found
    proposal.comments["repeats"] = why
    doubt = " So few of them come back at all that this says little. Check this." if chances < _ENOUGH_CHANCES else ""
    proposal.guesses.append(f"repeats is {str(found).lower()}: {why}.{doubt}")


def _events(table: Table, proposal: Proposal) -> Iterator[list[str]]:
    mapped = proposal.settings.get("fields", {})
    paths = [mapped.get(name, name) for name in ("user", "item", "action", TIME)]
    choices = [[each] if isinstance(each, str) else each for each in paths]
    # A pipe may never end. A fault further on is for `send` and `evaluate` to report.
    with suppress(BadFile):
        for _, row in table.sample if table.source.size is None else islice(table.objects(), _ROWS):
            values = ([look_up(row, path) for path in each] for each in choices)
            user, items, action, time = (next((v for v in each if v not in (None, "", [])), "") for each in values)
            for item in items if isinstance(items, list) else [items]:
                if user != "" and item != "":
                    yield [str(user), str(item), str(action), str(time)]
