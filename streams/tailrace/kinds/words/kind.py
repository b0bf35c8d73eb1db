"""The declaration of the kind `words`."""

from collections.abc import Mapping

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldSpec, Schema, wrong_type
from tailrace.kinds.words.api import ROUTES, PeriodClosed
from tailrace.kinds.words.events import Document
from tailrace.kinds.words.guide import WordsGuide
from tailrace.kinds.words.settings import TEMPLATE, WordsSettings
from tailrace.sdk.kind import EVENTS, Kind
from tailrace.sdk.model import Model

_USUAL_NAMES = ("body", "content", "message", "abstract", "full_text", "tweet", "comment", "review", "title")


class Words(Kind[WordsSettings, Document]):
    """Finds the words that change their meaning in a stream of text."""

    settings_type = WordsSettings
    event_type = Document
    prediction_type = PeriodClosed
    routes = ROUTES
    alert_types = ("semantic_change",)
    template = TEMPLATE
    guide = WordsGuide()

    def schemas(self) -> Mapping[str, Schema]:
        names = self.settings.text
        if len(names) == 1:
            return {EVENTS: Schema({names[0]: FieldSpec("text", "The document", True, _USUAL_NAMES)})}
        return {EVENTS: Schema({name: FieldSpec("text", "A part of the document") for name in names})}

    def parse(self, fields: Fields, stream: str) -> Document:
        names = self.settings.text
        parts = [_to_text(value, name) for name in names if (value := fields.get(name)) is not None]
        if not parts:
            others = f", and so is {' and '.join(names[1:])}" if names[1:] else ""
            raise InvalidEvent(names[0], f"is missing{others}")
        return Document("\n".join(parts))

    def build(self) -> Model[WordsSettings, Document]:
        from tailrace.kinds.words.model import WordsModel

        return WordsModel(self.settings)


def _to_text(value: object, field: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value)
    raise wrong_type(value, field, "text or a list of texts")
