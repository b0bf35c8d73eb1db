"""What an `experts` pipeline reads."""

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldSpec, Schema, to_id, wrong_type

MAX_AUTHORS = 5000
MAX_KEYWORDS = 500
MAX_TITLE_LENGTH = 4000


class Published(msgspec.Struct, array_like=True, tag=0, gc=False):
    id: str
    authors: list[str]
    keywords: list[str]
    subjects: list[str]
    title: str


class Withdrawn(msgspec.Struct, array_like=True, tag=1, gc=False):
    id: str


Event = Published | Withdrawn

# Each list of usual names goes from Scopus and Web of Science to trackers, the better column first.
SCHEMA = Schema(
    {
        "id": FieldSpec(
            "id",
            "The publication or ticket. The same id again replaces it",
            required=True,
            usual_names=(
                "EID",
                "UT (Unique WOS ID)",
                "UT (Unique ID)",
                "UT",
                "DOI",
                "DI",
                "Issue key",
                "key",
                "number",
            ),
        ),
        "authors": FieldSpec(
            "list",
            "Who wrote or handled it",
            required=True,
            usual_names=("Author full names", "AF", "AU", "author", "assignees", "assignee", "reviewers", "owner"),
        ),
        "keywords": FieldSpec(
            "list",
            "What it is about",
            usual_names=("Author Keywords", "DE", "keyword", "tags", "labels"),
        ),
        "subjects": FieldSpec(
            "list",
            "The broader fields it belongs to",
            usual_names=(
                *("WoS Categories", "Web of Science Categories", "WC", "Research Areas", "SC", "Index Keywords"),
                *("categories", "category", "components", "component"),
            ),
        ),
        "title": FieldSpec(
            "text",
            "Its title, whose words are searched too",
            usual_names=("Article Title", "Document Title", "TI", "summary"),
        ),
    }
)


def parse_publication(fields: Fields) -> Published:
    id = to_id(fields.get("id"), "id")
    authors = _names(fields, "authors", MAX_AUTHORS)
    if not authors:
        raise InvalidEvent("authors", "is missing" if fields.get("authors") is None else "is empty")
    title = fields.get("title")
    if title is not None and not isinstance(title, str):
        raise wrong_type(title, "title", "text")
    if title and len(title) > MAX_TITLE_LENGTH:
        raise InvalidEvent("title", f"is longer than {MAX_TITLE_LENGTH} characters")
    keywords, subjects = (_names(fields, field, MAX_KEYWORDS) for field in ("keywords", "subjects"))
    return Published(id, authors, keywords, subjects, title or "")


def _names(fields: Fields, field: str, most: int) -> list[str]:
    """Read a list, leaving out blanks. A single value is a list of one, as with a ticket's assignee."""
    value = fields.get(field)
    items = value if isinstance(value, list) else [value]
    if len(items) > most:
        raise InvalidEvent(field, f"has {len(items)} entries; the limit is {most}")
    stripped = (item.strip() if isinstance(item, str) else item for item in items)
    return [to_id(item, field) for item in stripped if item is not None and item != ""]
