"""`each` on a change stream, where an update brings a row's whole list again."""

from collections import Counter
from collections.abc import Callable
from zlib import crc32

from tailrace.formats.documents import encode
from tailrace.formats.mapping import Parsed, Several


def keep_new(after: Several, before: list[Parsed], dated: bool, mark: Callable[[Parsed, int], Parsed]) -> Several:
    """Leave out the events that the row gave before. `mark` gets each of the others, and a hash of its own."""

    def content(event: Parsed) -> bytes:
        return encode([event.fields, dated and event.time])

    earlier, seen = Counter(map(content, before)), Counter[bytes]()
    for index, (document, event) in enumerate(after.parts):
        if isinstance(event, Parsed):
            seen[key := content(event)] += 1
            after.parts[index] = document, mark(event, crc32(key, seen[key])) if seen[key] > earlier[key] else None
    return after
