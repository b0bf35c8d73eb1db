"""The declaration of the kind `words`."""

from collections.abc import Mapping

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldSpec, Schema, to_id, wrong_type
from tailrace.kinds.words.api import ROUTES, PeriodClosed
from tailrace.kinds.words.events import Document
from tailrace.kinds.words.guide import BODIES, TITLES, WordsGuide
from tailrace.kinds.words.settings import TEMPLATE, WordsSettings
from tailrace.sdk.kind import COMMANDS, EVENTS, Kind
from tailrace.sdk.model import Model

_ABOUT = {
    "id": FieldSpec("text", "Names the document in excerpts", False, ("id_str", "tweet_id", "post_id", "doc_id")),
    "source": FieldSpec(
        "text", "Its outlet, author or thread", False, ("outlet", "screen_name", "thread_id", "author")
    ),
}


class Words(Kind[WordsSettings, Document]):
    """Finds the stories that emerge in a stream of text, and the words that change their meaning."""

    settings_type = WordsSettings
    event_type = Document
    prediction_type = PeriodClosed
    routes = ROUTES
    alert_types = ("emerging", "semantic_change")
    template = TEMPLATE
    guide = WordsGuide()

    def schemas(self) -> Mapping[str, Schema]:
        names = self.settings.text
        if len(names) == 1:
            texts = {names[0]: FieldSpec("text", "The document", True, (*BODIES, *TITLES))}
        else:
            texts = {name: FieldSpec("text", "A part of the document") for name in names}
        return {EVENTS: Schema(texts | {name: spec for name, spec in _ABOUT.items() if name not in texts})}

    def parse(self, fields: Fields, stream: str) -> Document:
        if stream == COMMANDS:
            return Document("", to_id(fields.get("erase"), "erase"), erase=True)
        names = self.settings.text
        parts = [_to_text(value, name) for name in names if (value := fields.get(name)) is not None]
        if not parts:
            others = f", and so is {' and '.join(names[1:])}" if names[1:] else ""
            raise InvalidEvent(names[0], f"is missing{others}")
        return Document("\n".join(parts), _id_or_none(fields.get("id")), _id_or_none(fields.get("source")))

    def parse_tombstone(self, key: str, stream: str) -> Document:
        return Document("", key, erase=True)

    def erases(self, event: Document) -> str | None:
        return event.id if event.erase else None

    def concerns(self, event: Document) -> str | None:
        return None if event.erase else event.id

    def build(self) -> Model[WordsSettings, Document]:
        from tailrace.kinds.words.model import WordsModel

        return WordsModel(self.settings)


def _id_or_none(value: object) -> str | None:
    """Events may have had fields of these names, holding anything, before they meant something here."""
    try:
        return None if value is None else to_id(value, "id")
    except InvalidEvent:
        return None


def _to_text(value: object, field: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value)
    raise wrong_type(value, field, "text or a list of texts")
