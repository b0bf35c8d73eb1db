"""Makes up events and queries for any kind, from its schemas and routes."""

import random
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from tailrace.core.fields import Fields, FieldType, Schema
from tailrace.sdk.routes import Params, Route

# Ids, texts and lists share these words, so that a query for one finds something whatever it asks about.
_SUBJECTS = [[f"{first}{second}n" for second in "aeiouy" for first in firsts] for firsts in ("bd", "fg", "kl", "mp")]
_WORD = _SUBJECTS[0][0]
_UNKNOWN = "bannister"
_PRESENT = 0.7


def invent_event(schema: Schema, chance: random.Random, tidy: bool) -> Fields:
    """All its values depend on one subject, so there is something to learn. Unless `tidy`, it has gaps and text."""
    subject = chance.randrange(len(_SUBJECTS))
    types = {name: spec.type for name, spec in schema.fields.items()}
    if schema.others is not None:
        types |= dict.fromkeys(("a", "b", "c"), "number" if schema.others == "auto" else schema.others)
    if schema.others == "auto" and not tidy:
        types |= {"d": "id", "e": "boolean"}
    required = {name for name, spec in schema.fields.items() if spec.required}
    return {
        name: _value(field_type, subject, chance, tidy)
        for name, field_type in types.items()
        if tidy or name in required or chance.random() < _PRESENT
    }


def _value(field_type: FieldType, subject: int, chance: random.Random, tidy: bool) -> object:
    words = _SUBJECTS[subject]
    match field_type:
        case "id":
            return chance.choice(words) + chance.choice(["", str(chance.randrange(20))])
        case "text":
            return " ".join([*chance.sample(words, 8), "".join(chance.choices(words, k=3))])
        case "list":
            return chance.sample(words, 3)
        case "number":
            return chance.gauss(10 + 3 * subject, 1)
        case "boolean":
            return subject > 0
        case "auto":
            return subject % (2 if tidy else 3)


def invent_queries(route: Route, event: Fields) -> Iterator[Params]:
    """Yield arguments for `ask`."""
    for params in _accepted(route.params, event):
        for options in [None] if route.options is None else _accepted(route.options, {}):
            yield route.arguments(params, options)


def _accepted(params: type[Params], event: Fields) -> Iterator[Params]:
    """Try an event as the arguments, then just the required ones, and then each one varied."""
    fields = params.model_fields
    least = {name: _WORD for name, field in fields.items() if field.is_required()}
    further = (least | {name: value} for name in fields for value in (_WORD, [_WORD], _UNKNOWN, [_UNKNOWN], True))
    for arguments in (event, least, *further):
        with suppress(ValidationError):
            yield params.model_validate(arguments)
