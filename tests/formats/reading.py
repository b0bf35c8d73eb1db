"""Schemas and short cuts that the tests of formats share."""

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import FieldSpec, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.formats.files.events import EventFile

CLICKS = Schema(
    {
        "user": FieldSpec("id", "Who", required=True),
        "item": FieldSpec("id", "What", required=True),
        "action": FieldSpec("text", "How"),
    }
)
PAPERS = Schema(
    {
        "id": FieldSpec("id", "The paper", required=True),
        "authors": FieldSpec("list", "Its authors", required=True),
        "keywords": FieldSpec("list", "Its keywords"),
    }
)
FEATURES = Schema({"id": FieldSpec("id", "The case"), "y": FieldSpec("number", "The target")}, others="auto")

MARCH_15 = 1_710_460_800_000
HOUR = 3_600_000
DAY = 24 * HOUR


class Reading:
    """All that a file gave. An event is a dict that includes its time, and a rejection is its message."""

    def __init__(self, path, schema, limits=None, encoding=None, **mapping):
        with EventFile(str(path), FieldMapping(**mapping), schema, limits or Limits(), encoding) as file:
            self.rows = list(file)
            self.warnings = file.warnings
        self.events = [plain(row.event) for row in self.rows]
        self.lines = [row.line for row in self.rows]

    def column(self, name):
        return [event.get(name) if isinstance(event, dict) else event for event in self.events]


def plain(event):
    if event is None:
        return None
    if isinstance(event, InvalidEvent):
        return str(event)
    return event.fields if event.time is None else {**event.fields, "time": event.time}
