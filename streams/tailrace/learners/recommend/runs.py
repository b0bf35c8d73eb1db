"""Learning a run of events in one kernel, with exactly the results of one event at a time."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.recommend import histories
from tailrace.learners.recommend.backlog import defer_list, is_full, make_lists, new_backlog, note_item
from tailrace.learners.recommend.base import Recommender
from tailrace.learners.recommend.factors import Chain, closeness_of_all, learn_pair, place_by_taste
from tailrace.learners.recommend.histories import ROW_BITS, ROW_MASK, replace_entry
from tailrace.learners.recommend.lister import Source
from tailrace.learners.recommend.popularity import count_event, most_popular, place_by_count
from tailrace.learners.recommend.promises import Hits, Promise, blank_lists, fill_model_list, fill_plain_lists
from tailrace.learners.recommend.selection import HIDDEN, MISS, Lists, bar_history, best_allowed
from tailrace.learners.recommend.tables import NOBODY

# The mark of an item that has its row, but whose first event is yet to come. It bars the item without hiding it.
_AWAITED = HIDDEN - 1
# A run works on copies of its users' histories.
_MOST_ENTRIES_COPIED = 1 << 22


class Run(NamedTuple):
    """Which events could be scored, the two places of each, and the parts of each list that was asked for.

    The last lists are those of `ended`, which names each user with the event before which their visit ended.
    """

    scored: Array
    places: list[list[int]]
    items: list[list[str]]
    scores: list[list[float]]
    sources: list[Source]
    visit_hits: list[Hits]
    ended: list[tuple[int, str]]


class Events(NamedTuple):
    """Columns of a run. An event's slot says which of the copied histories is its user's.

    `promised` says whether a returning visit begins, whose lists are to be made first. `lapsed` says whether the
    stream's clock is past the event's visit already. A row of `ended` holds an event, and the user and the slot of a
    visit that ended before it.
    """

    users: Array
    slots: Array
    items: Array
    links: Array
    promised: Array
    weights: Array
    listed: Array
    lapsed: Array
    ended: Array


class Copies(NamedTuple):
    """Histories side by side, with room to grow."""

    entries: Array
    starts: Array
    ends: Array


class _Enrolment(NamedTuple):
    users: list[int]
    items: list[int]
    links: list[int]
    lapsed: list[bool]
    promises: list[tuple[int, Promise]]
    ended: list[tuple[int, int]]


class Tables(NamedTuple):
    born: Array
    marks: Array
    chart: Array
    levels: Array
    tallies: Array
    half_life: float
    repeats: bool
    max_history: int


class RunLearner(Recommender):
    """A recommender that the kernel below can stand in for."""

    takes_runs: ClassVar[bool] = False

    def __init_subclass__(cls, *, takes_runs: bool = False) -> None:
        """`takes_runs` is not inherited, since the kernel would bypass whatever a subclass overrides."""
        super().__init_subclass__()
        cls.takes_runs = takes_runs

    @property
    def lists_visits_in_runs(self) -> bool:
        """Whether a run can make the list for a user whose visit ends."""
        return False

    @property
    def retunes(self) -> bool:
        """Whether a fall in its hit rate changes how it learns."""
        return False

    def end_of_run(self, users: Sequence[str], items: Sequence[str], start: int, end: int) -> int:
        """Say how far towards `end` one run can go through events with these users and items."""
        # Within this length, no user is evicted in a run in which they have had an event.
        end = min(end, start + self.max_users, start + _MOST_ENTRIES_COPIED // self.max_history)
        if self._refusals:
            end = next((at for at in range(start, end) if users[at] in self._refusals), end)
        known = self._items.rows
        room = self.max_items - len(known)
        if room < end - start:
            new = set()
            for at in range(start, end):
                if items[at] not in known:
                    new.add(items[at])
                    if len(new) > room:
                        return at
        return end

    def learn_run(
        self,
        users: list[str],
        items: list[str],
        weights: list[float],
        listed: slice,
        n: int,
        *,
        times: Sequence[float],
        ordered: Sequence[bool],
        visits: bool = False,
    ) -> Run:
        """Score and learn events that `end_of_run` allows, making the user's list of `n` after each `listed` one.

        With `visits`, also make the list for the next visit as each one ends.
        """
        known_items = len(self._items.names)
        promised_lists = blank_lists(len(users))
        user_rows, item_rows, links, lapsed, promises, ended = self._enrol(users, items, times, ordered, promised_lists)
        leavers = ended if visits else []
        slot_of = {row: slot for slot, row in enumerate(dict.fromkeys(user_rows + [row for _, row in leavers]))}
        events = Events(
            np.array(user_rows, np.int64),
            np.array([slot_of[row] for row in user_rows], np.int64),
            np.array(item_rows, np.int64),
            np.array(links, np.int64),
            np.zeros(len(users), np.bool_),
            np.array(weights, np.float64),
            np.zeros(len(users), np.bool_),
            np.array(lapsed, np.bool_),
            np.array([(at, row, slot_of.get(row, NOBODY)) for at, row in ended], np.int64).reshape(-1, 3),
        )
        events.listed[listed] = True
        events.promised[[at for at, promise in promises if promise.tick == self._tick + at]] = True
        count = np.count_nonzero(events.listed) + len(leavers)
        lists = Lists(
            np.zeros((count, n), np.int32), np.zeros((count, n)), np.zeros(count, np.int64), np.zeros(count, np.bool_)
        )
        popularity, rows = self._popularity, len(self._items.names)
        tables = Tables(
            self._born,
            self._marks[:rows],
            popularity.chart,
            popularity.levels[:rows],
            self._tallies,
            float(self.half_life),
            bool(self.repeats),
            self.max_history,
        )
        packed = histories.pack([self._histories[row] for row in slot_of])
        copies = Copies(*histories.spread(packed["entries"], packed["lengths"], events.slots))
        places, scored, self._stamp = self._run(events, tables, copies, known_items, lists, promised_lists)
        hits = [promise.hits(item_rows[at], self._born) for at, promise in promises if scored[at]]
        for at in np.flatnonzero(events.promised).tolist():
            self._promises.detach(user_rows[at])
        self._tick += len(users)
        self._marked_for = NOBODY
        for row, history in zip(slot_of, histories.cut(*copies), strict=True):
            self._histories[row] = history
        named = [(at, self._users.names[row]) for at, row in leavers]
        return Run(np.flatnonzero(scored), places[scored].tolist(), *self._spelled_out(lists), hits, named)

    def _run(
        self, events: Events, tables: Tables, copies: Copies, known_items: int, lists: Lists, promised_lists: Array
    ) -> tuple[Array, Array, int]:
        """Hook: call the kernel."""
        chain = self._begin_run(events.users.tolist(), events.items.tolist(), events.weights.tolist())
        results = _learn_run(events, tables, chain, copies, known_items, self._tick, self._stamp, lists, promised_lists)
        lists.personal[lists.lengths > 0] = chain is not None
        return results

    def _begin_run(self, users: list[int], items: list[int], weights: list[float]) -> Chain | None:
        """Hook: return the vectors that are to learn these events and rank for them. None ranks by popularity."""
        return None

    def _enrol(
        self, users: list[str], items: list[str], times: Sequence[float], ordered: Sequence[bool], blanks: Array
    ) -> _Enrolment:
        """Find or give each id's row, and follow the visits. A returning visit is promised its event's blank lists.

        The order of events decides who is evicted, and each new id's random vector.
        """
        user_rows, item_rows, links, lapsed, promises, ended = enrolment = _Enrolment([], [], [], [], [], [])
        known_users, known_items, visits, kept = self._users.rows, self._items.rows, self._visits, self._promises.kept
        for at, (user, item, seconds, in_order) in enumerate(zip(users, items, times, ordered, strict=True)):
            row, time = known_users.get(user, NOBODY), round(seconds * 1000)
            for leaver in visits.advance(row, time):
                kept.pop(leaver, None)
                ended.append((at, leaver))
            if row == NOBODY:
                row = self._add_user(user)
            else:
                known_users.move_to_end(user)
                if visits.returns(row, time):
                    self._promises.keep(row, Promise(self._tick + at, blanks[at]))
            if row in kept:
                promises.append((at, kept[row]))
            user_rows.append(row)
            links.append(visits.note(row, time, in_order))
            lapsed.append(visits.returns(row, visits.now))
            item_rows.append(known_items[item] if item in known_items else self._add_item(item))
            known_items.move_to_end(item)
        return enrolment

    def _spelled_out(self, lists: Lists) -> tuple[list[list[str]], list[list[float]], list[Source]]:
        names, scores = self._item_names[lists.rows].tolist(), lists.scores.tolist()
        for short in np.flatnonzero(lists.lengths < lists.rows.shape[1]).tolist():
            length = lists.lengths[short]
            del names[short][length:], scores[short][length:]
        return names, scores, ["model" if personal else "popular" for personal in lists.personal.tolist()]


@kernel
def remember(copies: Copies, slot: int, entry: int, is_repeat: bool, tables: Tables, stamp: int) -> int:
    """Add an event to a history, keep the marks those of its user, and return their stamp."""
    (entries, starts, ends), item = copies, entry & ROW_MASK
    if is_repeat:
        replace_entry(entries[starts[slot] : ends[slot]], entry)
    else:
        entries[ends[slot]] = entry
        ends[slot] += 1
    if ends[slot] - starts[slot] > tables.max_history:
        starts[slot] += 1
        if not tables.repeats:
            stamp += 1
            bar_history(entries[starts[slot] : ends[slot]], tables.born, tables.marks, stamp, item)
    elif not tables.repeats:
        tables.marks[item] = max(tables.marks[item], stamp)
    return stamp


@kernel
def _learn_run(
    events: Events,
    tables: Tables,
    chain: Chain | None,
    copies: Copies,
    known_items: int,
    tick: int,
    stamp: int,
    lists: Lists,
    promised_lists: Array,
) -> tuple[Array, Array, int]:
    """Take the steps of `score_and_learn_one` and `recommend` for each event.

    Return the places, which events were scored, and the last stamp.
    """
    (born, marks, chart, levels, tallies, half_life, repeats, _), (entries, starts, ends) = tables, copies
    places, scored = np.full((len(events.items), 2), MISS), np.zeros(len(events.items), np.bool_)
    for item in range(known_items, len(marks)):
        marks[item] = max(marks[item], _AWAITED)
    if chain is not None:
        backlog = new_backlog(chain)
    marked_for, made, stamp = NOBODY, 0, stamp + 1
    for at in range(len(events.items)):
        user, slot, item, weight = events.users[at], events.slots[at], events.items[at], events.weights[at]
        history, is_repeat = entries[starts[slot] : ends[slot]], False
        if not repeats and (marked_for != slot or stamp <= marks[item] != _AWAITED):
            marked_for, stamp = slot, stamp + 1
            is_repeat = bar_history(history, born, marks, stamp, item)
        if events.promised[at]:
            fill_plain_lists(promised_lists[at], history, born, marks, stamp, chart, levels, tallies, repeats)
            if chain is not None:
                scores = closeness_of_all(chain.users[user], chain.items, chain.recipe.boosting_rate)
                fill_model_list(promised_lists[at], best_allowed(scores, marks, stamp, MISS)[0])

        tick += 1
        scored[at] = len(history) > 0 and not is_repeat  # Only a new user has no history.
        if item == known_items:
            known_items += 1
            born[item], marks[item] = tick, 0 if marks[item] == _AWAITED else HIDDEN
        elif scored[at] and marks[item] < HIDDEN:
            places[at, 0] = places[at, 1] = place_by_count(chart, levels, len(levels), item, marks, stamp)
            if chain is not None:
                rate = chain.recipe.boosting_rate
                places[at, 0] = place_by_taste(chain.users[user], chain.items, rate, item, marks, stamp)

        if chain is not None:
            note_item(backlog, chain, item)
            learn_pair(chain.users[user], chain.items[item], chain.shrinkage, weight, tick, *chain.recipe[:])
        now = tick / half_life
        count_event(chart, levels, item, weight, now, marks)
        stamp = remember(copies, slot, events.links[at] | tick << ROW_BITS | item, is_repeat, tables, stamp)

        if events.listed[at]:
            if chain is not None:
                defer_list(backlog, chain, user, marks, stamp)
            else:
                rows, counts = lists.rows[made], lists.scores[made]
                lists.lengths[made] = most_popular(chart, levels, len(levels), marks, stamp, now, rows, counts)
            made += 1
        if chain is not None:  # noqa: SIM102 - numba drops a branch only if it tests for None and nothing else.
            if is_full(backlog) or at == len(events.items) - 1:
                make_lists(backlog, chain, lists)
    return places, scored, stamp
