"""What an `experts` pipeline reads."""

import re

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import MAX_ID_LENGTH, Fields, FieldSpec, Schema, to_id, wrong_type

MAX_AUTHORS = 5000
MAX_KEYWORDS = 500
MAX_TITLE_LENGTH = 4000
MAX_ABSTRACT_LENGTH = 20_000
MAX_AFFILIATIONS = 10_000
# Web of Science puts "[Byron, A; Li, B]" before an address, and `split` may have cut it.
_WHOSE = re.compile(r"^\[?[^][]*\]|^\[.*")


class Published(msgspec.Struct, array_like=True, tag=0, gc=False):
    id: str
    authors: list[str]
    keywords: list[str]
    subjects: list[str]
    title: str
    abstract: str = ""
    names: dict[str, str] = {}
    affiliations: dict[str, list[str]] = {}
    """By author, or under "" for all of them."""
    vector: bytes | None = None
    keyword_vectors: list[bytes] = []
    """For the first few keywords."""


class Withdrawn(msgspec.Struct, array_like=True, tag=1, gc=False):
    id: str


class Merged(msgspec.Struct, array_like=True, tag=2, gc=False):
    author: str | None
    """None makes each of the aliases a person of their own."""
    aliases: list[str]


Event = Published | Withdrawn | Merged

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
        "abstract": FieldSpec(
            "text", "Its abstract or description, which is searched", usual_names=("AB", "description", "body")
        ),
        "author_names": FieldSpec("list", "The name to show for each of `authors`, where those are ids"),
        "affiliations": FieldSpec(
            "list", "Where its authors work, for conflicts of interest", usual_names=("affiliation", "institutions")
        ),
    },
    identity="id",
)


def parse_publication(fields: Fields) -> Published:
    id, (authors, names) = to_id(fields.get("id"), "id"), authors_of(fields)
    if not authors:
        raise InvalidEvent("authors", "is missing" if fields.get("authors") is None else "is empty")
    if len(title := text_in(fields, "title")) > MAX_TITLE_LENGTH:
        raise InvalidEvent("title", f"is longer than {MAX_TITLE_LENGTH} characters")
    topics = names_in(fields, "keywords"), names_in(fields, "subjects")
    abstract = text_in(fields, "abstract")[:MAX_ABSTRACT_LENGTH]
    return Published(id, authors, *topics, title, abstract, names, affiliations_of(fields))


def parse_command(fields: Fields) -> Merged:
    author = fields.get("author")
    return Merged(None if author is None else to_id(author, "author").strip(), names_in(fields, "aliases"))


def text_in(fields: Fields, field: str) -> str:
    if (text := fields.get(field)) is not None and not isinstance(text, str):
        raise wrong_type(text, field, "text")
    return text or ""


def names_in(fields: Fields, field: str) -> list[str]:
    return [name for item in _items(fields, field, MAX_KEYWORDS) if (name := _name(item, field))]


def authors_of(fields: Fields) -> tuple[list[str], dict[str, str]]:
    """Return the ids, and the names of those that have one. An author may be an object with an `id` and a `name`."""
    items = _items(fields, "authors", MAX_AUTHORS)
    given = _items(fields, "author_names", MAX_AUTHORS) if fields.get("author_names") else [None] * len(items)
    if len(given) != len(items):
        raise InvalidEvent("author_names", f"has {len(given)} names for {len(items)} authors")
    authors, names = [], dict[str, str]()
    for item, name in zip(items, given, strict=True):
        if id := _author(item):
            authors.append(id)
            name = _name(item.get("name", name) if isinstance(item, dict) else name, "author_names")
            names |= {id: name} if name and name != id else {}
    return authors, names


def affiliations_of(fields: Fields) -> dict[str, list[str]]:
    """A list of lists has one for each author. Any other list counts for all the authors."""
    authors, listed = _items(fields, "authors", MAX_AUTHORS), _items(fields, "affiliations", MAX_AFFILIATIONS)
    each_their_own = len(listed) == len(authors) and all(each is None or isinstance(each, list) for each in listed)
    given = list(zip(authors if each_their_own else [None] * len(listed), listed, strict=True))
    given += [(each, each.get("affiliations", each.get("affiliation"))) for each in authors if isinstance(each, dict)]
    found: dict[str, list[str]] = {}
    for author, places in given:
        for place in filter(None, map(_place, places if isinstance(places, list) else [places])):
            found.setdefault(_author(author), []).append(place)
    if (count := sum(map(len, found.values()))) > MAX_AFFILIATIONS:
        raise InvalidEvent("affiliations", f"has {count} entries; the limit is {MAX_AFFILIATIONS}")
    return found


def _items(fields: Fields, field: str, most: int) -> list[object]:
    """A single value is a list of one, as with a ticket's assignee."""
    items = value if isinstance(value := fields.get(field), list) else [value]
    if len(items) > most:
        raise InvalidEvent(field, f"has {len(items)} entries; the limit is {most}")
    return items


def _name(item: object, field: str) -> str:
    item = item.strip() if isinstance(item, str) else item
    return "" if item is None or item == "" else to_id(item, field)


def _author(item: object) -> str:
    if isinstance(item, dict) and item.keys() & {"id", "name"}:
        return _name(item.get("id"), "authors") or _name(item.get("name"), "authors")
    return _name(item, "authors")


def _place(place: object) -> str:
    if isinstance(place, dict):
        place = place.get("name") or ", ".join(each for each in place.values() if isinstance(each, str))
    return "" if place is None else _WHOSE.sub("", str(place)[:MAX_ID_LENGTH].strip()).strip()
