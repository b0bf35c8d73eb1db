"""What every recommender shares: ids, histories, the catalog, filters, and popularity as the fallback."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import Array, with_rows
from tailrace.learners.names import as_names
from tailrace.learners.recommend import histories
from tailrace.learners.recommend.catalog import Catalog
from tailrace.learners.recommend.histories import ROW_BITS, History, new_history
from tailrace.learners.recommend.popularity import Popularity
from tailrace.learners.recommend.selection import HIDDEN, MISS, Ranked, bar_history, shorten
from tailrace.learners.recommend.tables import NOBODY, Ids

Source = Literal["model", "recent", "popular"]
MAX_WEIGHT = 1000.0


class Recommendation(NamedTuple):
    """Items, best first. `source` is `popular` when nothing personal was known, `recent` for a visitor."""

    items: list[str]
    scores: list[float]
    source: Source


class Recommender:
    """The base of all recommenders. With none of its hooks filled in, it recommends what is popular.

    Parameters
    ----------
    repeats
        Whether an item may be recommended to a user who has had it.
    half_life
        After this many events, an event counts half as much towards popularity.
    max_users, max_items
        When a table is full, the one whose last event is oldest is forgotten.
    max_history
        How many of each user's latest events are remembered.
    seed
        Seeds whatever the recommender draws at random.
    """

    def __init__(
        self,
        *,
        repeats: bool = False,
        half_life: float = 5000.0,
        max_users: int = 1_000_000,
        max_items: int = 200_000,
        max_history: int = 2000,
        seed: int = 0,
    ) -> None:
        if min(half_life, max_users, max_items, max_history) < 1 or max_items > 1 << ROW_BITS:
            raise ValueError(f"half_life and each cap must be at least 1, and max_items at most {1 << ROW_BITS}")
        self.repeats = repeats
        self.half_life = half_life
        self.max_users = max_users
        self.max_items = max_items
        self.max_history = max_history
        self.seed = seed
        self._tick = 0
        self._users = Ids(max_users)
        self._items = Ids(max_items)
        # The same ids as an array, in which many lists are looked up at once.
        self._item_names = np.zeros(0, object)
        self._histories: list[History] = []
        self._born = np.zeros(0, np.int64)
        self._catalog = Catalog(max_items)
        self._popularity = Popularity(half_life)
        self._marks = np.zeros(0, np.int64)
        self._stamp = 1
        # Whose filters the marks hold now, which saves setting them again for the list after an event.
        self._marked_for = NOBODY
        self._rows, self._counts = np.zeros(0, np.int32), np.zeros(0)

    def learn_one(self, user: str, item: str, weight: float = 1.0) -> None:
        """Learn that `user` had `item`. The event counts `weight` times."""
        self.score_and_learn_one(user, item, weight)

    def score_and_learn_one(self, user: str, item: str, weight: float = 1.0) -> tuple[int, int] | None:
        """Learn an event, and return the item's place in the user's list before it, and in the popular list.

        Places start at 0, and 20 stands for any miss. Ties count against the item. None means that the event cannot
        be scored: the user is new, or it is a repeat and `repeats` is off.
        """
        if not 0 < weight <= MAX_WEIGHT:
            raise ValueError(f"weight must be above 0 and at most {MAX_WEIGHT:g}, not {weight}")
        weight = float(weight)
        user_row = self._users.rows.get(user, NOBODY)
        item_row = self._items.rows.get(item, NOBODY)
        places = None
        if user_row == NOBODY:
            user_row = self._add_user(user)
        else:
            self._users.rows.move_to_end(user)
            places = self._score(user_row, item_row)
        if item_row == NOBODY:
            item_row = self._add_item(item)
        else:
            self._items.rows.move_to_end(item)
        self._tick = tick = self._tick + 1
        history = self._histories[user_row]
        self._learn(user_row, history, item_row, weight)
        self._popularity.learn(item_row, weight, tick, self._marks)
        history.append(tick << ROW_BITS | item_row)
        if len(history) > self.max_history:
            del history[0]
            self._marked_for = NOBODY
        elif not self.repeats and self._marked_for == user_row and self._marks[item_row] != HIDDEN:
            self._marks[item_row] = self._stamp
        return places

    def recommend(
        self,
        user: str | None = None,
        n: int = 20,
        *,
        recent: Sequence[str] = (),
        exclude: Sequence[str] = (),
        tags: Sequence[str] = (),
    ) -> Recommendation:
        """Return the best `n` available items that have all of `tags`, or as many as there are.

        `recent` lists items that were just seen, oldest first; they are not learned. Unknown ids are ignored.
        """
        user_row = NOBODY if user is None else self._users.rows.get(user, NOBODY)
        history = new_history() if user_row == NOBODY else self._histories[user_row]
        if recent or exclude or tags or user_row == NOBODY:
            visited = self._rows_of(recent)
            history = history[:]
            history.extend((self._tick + 1) << ROW_BITS | item for item in visited)
            marks = self._filter(history, self._rows_of(exclude), tags)
            ranked = self._best(user_row, history, len(visited), marks, n) if history and n > 0 else None
        else:
            marks = self._marks
            if self._marked_for != user_row:
                self._mark(user_row, NOBODY)
            ranked = self._best(user_row, history, 0, marks, n) if n > 0 else None
        return self._answer(ranked, "recent" if user_row == NOBODY else "model", marks, n)

    def similar(
        self, item: str, n: int = 20, *, exclude: Sequence[str] = (), tags: Sequence[str] = ()
    ) -> Recommendation:
        """Return the `n` items most like `item`, or popular ones if the model cannot tell."""
        marks = self._filter(new_history(), self._rows_of([item, *as_names(exclude)]), tags)
        row = self._items.rows.get(item, NOBODY)
        learned = row != NOBODY and self._popularity.has_events(row)
        return self._answer(self._alike(row, marks, n) if learned and n > 0 else None, "model", marks, n)

    def list_item(self, item: str, *, available: bool = True, tags: Iterable[str] = ()) -> None:
        """Say whether an item may be recommended, and replace its tags. Items never listed are available."""
        self._marked_for = NOBODY
        displaced = self._catalog.put(item, available, as_names(tags))
        for changed in (displaced, item):
            if changed is not None and changed in self._items.rows:
                self._apply_listing(self._items.rows[changed])
        # An item without events can fill a short list, but is not worth evicting another for.
        if available and item not in self._items.rows and len(self._items.rows) < self.max_items:
            self._add_item(item)

    def forget_user(self, user: str) -> bool:
        """Erase a user's id, history and own parameters. Return whether the user was known."""
        row = self._users.rows.get(user)
        if row is None:
            return False
        self._clear_user(row)
        self._users.remove(user)
        self._histories[row] = new_history()
        self._marked_for = NOBODY
        return True

    def knows_item(self, item: str) -> bool:
        return item in self._items.rows

    def available_items(self) -> int:
        """Count the items that may be recommended."""
        return int(np.count_nonzero(self._marks[: len(self._items.names)] < HIDDEN))

    def sizes(self) -> dict[str, int]:
        return {"users": len(self._users.rows), "items": len(self._items.rows), "listings": len(self._catalog.listings)}

    def evictions(self) -> dict[str, int]:
        return {"users": self._users.evictions, "items": self._items.evictions, "listings": self._catalog.evictions}

    def state(self) -> State:
        """Return everything learned, as plain data and views of arrays."""
        return {
            "tick": self._tick,
            "users": self._users.state(),
            "items": self._items.state(),
            "histories": histories.pack(self._histories),
            "born": self._born[: len(self._items.names)],
            "catalog": self._catalog.state(),
            "popularity": self._popularity.state(),
        }

    def restore(self, state: State) -> None:
        """Continue from `state`, keeping its arrays. This learner must be new, and built with the same arguments."""
        self._tick = state["tick"]
        self._users.restore(state["users"])
        self._items.restore(state["items"])
        self._item_names = np.array(self._items.names, object)
        self._histories = histories.unpack(state["histories"])
        self._born = state["born"]
        self._catalog.restore(state["catalog"])
        self._popularity.restore(state["popularity"])
        available = [self._catalog.attach(item, row) for row, item in enumerate(self._items.names)]
        self._marks = np.where(available, 0, HIDDEN).astype(np.int64)

    def _reset_user(self, user: int) -> None:
        """Hook: make room for a new user in this row."""

    def _clear_user(self, user: int) -> None:
        """Hook: leave nothing of an erased user."""

    def _reset_item(self, item: int) -> None:
        """Hook: make room for a new item in this row."""

    def _place(self, user: int, item: int, popular_place: int) -> int:
        """Hook: return an allowed item's place in the user's list. The item is learned next."""
        return popular_place

    def _learn(self, user: int, history: History, item: int, weight: float) -> None:
        """Hook: learn an event that is not in `history` yet."""

    def _best(self, user: int, history: History, visited: int, marks: Array, n: int) -> Ranked | None:
        """Hook: rank for a history whose last `visited` entries were never learned."""
        return None

    def _alike(self, item: int, marks: Array, n: int) -> Ranked | None:
        """Hook: rank by likeness to an item."""
        return None

    def _score(self, user: int, item: int) -> tuple[int, int] | None:
        if item == NOBODY:
            return MISS, MISS
        if (self._marked_for != user or self._marks[item] >= self._stamp) and self._mark(user, item):
            # The repeat takes the earlier entry's place, so that it pushes no other item out of the history.
            del self._histories[user][histories.latest_entry(self._histories[user], item)]
            self._marked_for = NOBODY
            return None
        if self._marks[item] == HIDDEN:
            return MISS, MISS
        popular_place = self._popularity.place(item, self._marks, self._stamp)
        return self._place(user, item, popular_place), popular_place

    def _mark(self, user: int, item: int) -> bool:
        """Bar what the user may not be shown again, and say whether that includes `item`."""
        self._stamp += 1
        self._marked_for = user
        return not self.repeats and bar_history(self._histories[user], self._born, self._marks, self._stamp, item)

    def _filter(self, history: History, excluded: list[int], tags: Sequence[str]) -> Array:
        self._stamp += 1
        self._marked_for = NOBODY
        marks = self._marks
        if not self.repeats:
            bar_history(history, self._born, marks, self._stamp, NOBODY)
        if excluded:
            marks[excluded] = np.maximum(marks[excluded], self._stamp)
        if tags:
            tagged = self._catalog.rows_with(as_names(tags))
            marks = np.full_like(marks, HIDDEN)
            marks[tagged] = self._marks[tagged]
        return marks

    def _answer(self, ranked: Ranked | None, source: Source, marks: Array, n: int) -> Recommendation:
        names = self._items.names
        if ranked is None or not len(ranked[0]):
            rows, counts = self._most_popular(marks, n)
            return Recommendation([names[row] for row in rows], counts, "popular")
        shorten(ranked[1])
        rows, scores = ranked[0].tolist(), ranked[1].tolist()
        if len(rows) < n:
            taken = set(rows)
            rows += [row for row in self._most_popular(marks, n)[0] if row not in taken][: n - len(rows)]
            scores += [min(scores[-1], 0.0)] * (len(rows) - len(scores))
        return Recommendation([names[row] for row in rows], scores, source)

    def _most_popular(self, marks: Array, n: int) -> tuple[list[int], list[float]]:
        if len(self._rows) != n:
            self._rows, self._counts = np.zeros(n, np.int32), np.zeros(n)
        found = self._popularity.best(marks, self._stamp, self._tick, self._rows, self._counts)
        rows, counts = self._rows.tolist(), self._counts.tolist()
        return (rows, counts) if found == n else (rows[:found], counts[:found])

    def _rows_of(self, items: Sequence[str]) -> list[int]:
        rows = self._items.rows
        return [rows[item] for item in as_names(items) if item in rows]

    def _add_user(self, user: str) -> int:
        row = self._users.add(user)
        self._histories[row : row + 1] = [new_history()]
        self._marked_for = NOBODY
        self._reset_user(row)
        return row

    def _add_item(self, item: str) -> int:
        row = self._items.add(item)
        if row == len(self._born):
            self._born, self._marks = with_rows(self._born, row + 1), with_rows(self._marks, row + 1)
            self._item_names = with_rows(self._item_names, row + 1)
        self._item_names[row] = item
        self._born[row] = self._tick + 1
        self._marks[row] = 0 if self._catalog.attach(item, row) else HIDDEN
        self._popularity.reset_item(row, self._marks)
        self._reset_item(row)
        return row

    def _apply_listing(self, row: int) -> None:
        available = self._catalog.attach(self._items.names[row], row)
        if available != (self._marks[row] < HIDDEN):
            self._marks[row] = 0 if available else HIDDEN
            self._popularity.reconsider(row, self._marks)
