"""`each` for rows of cells, where the list is written in one cell."""

from collections.abc import Sequence
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode
from tailrace.formats.each import check_spread
from tailrace.formats.files.cells import MISSING, written_list
from tailrace.formats.mapping import as_list, each_separator, look_up, paths_of


class SpreadCells:
    """`columns` are the table's, and then one for each path that leads into the items."""

    def __init__(self, each: str, mapping: FieldMapping, columns: Sequence[str], limits: Limits) -> None:
        if each not in columns:
            raise InvalidEvent(None, f"there is no column {each!r}, which `each` names")
        self._each, self._index, self._limits = each, columns.index(each), limits
        inner = [
            path for path in dict.fromkeys(paths_of(mapping)) if path.startswith(f"{each}.") and path not in columns
        ]
        self.columns, self._inner = [*columns, *inner], [path.removeprefix(f"{each}.") for path in inner]
        self._separator = each_separator(mapping)

    def rows(self, cells: list[str]) -> list[list[str]]:
        """Raise `InvalidEvent`. An empty list gives no rows."""
        items = self._items(cells[self._index].strip())
        check_spread(
            self._each, len(items), len(items) * (sum(map(len, cells)) - len(cells[self._index])), self._limits
        )
        before, after = cells[: self._index], cells[self._index + 1 :]
        return [[*before, _cell(item), *after, *(_cell(look_up(item, path)) for path in self._inner)] for item in items]

    def _items(self, text: str) -> list[Any]:
        if text in MISSING:
            return [text]
        if (items := written_list(text)) is not None or (items := as_list(text, self._separator)) is not None:
            return items
        if self._separator is None and (mark := next((mark for mark in ";|," if mark in text), None)):
            raise InvalidEvent(
                self._each, f'{text!r:.60} may be a list; set `split` to "{mark}", or to "" if it is one item'
            )
        return [text]


def _cell(value: Any) -> str:
    return "" if value is None else value if type(value) is str else encode(value).decode()
