"""Building blocks for every section of `tailrace.yaml`."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator, model_validator

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def suggest(word: object, known: Iterable[str]) -> str:
    """Say what was probably meant, to end an error message with.

    >>> suggest("modle", ["model", "kind"])
    "did you mean 'model'?"
    >>> suggest("colour", ["model", "kind"])
    'expected one of: kind, model'
    """
    choices = sorted(known)
    nearest = difflib.get_close_matches(str(word), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"expected one of: {', '.join(choices)}"


def refuse_unknown_keys(given: Iterable[object], known: Iterable[str]) -> None:
    """Raise ValueError for the first key that is not known."""
    names = set(known)
    for key in given:
        if key not in names:
            raise ValueError(f"unknown key {key!r}; {suggest(key, names)}")


def in_words(rule: str) -> WrapValidator:
    """Put it after a `Field(pattern=...)`, so that a mismatch is reported as this rule and not as the expression."""

    def validate(given: object, check: Callable[[object], object]) -> object:
        try:
            return check(given)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(rule) from None
            raise

    return WrapValidator(validate)


NOT_BLANK = in_words("must not be blank")


class Section(BaseModel):
    """A mapping in the settings file. The docstring under a field is its description."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        if isinstance(given, dict):
            refuse_unknown_keys(given, (field.alias or name for name, field in cls.model_fields.items()))
        return given


def _to_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(ms|s|m|h|d|w)?", value.strip())
    if not match:
        raise ValueError(f"{value!r} is no duration; write seconds, or a number with ms, s, m, h, d or w")
    return float(match[1]) * _SECONDS[match[2] or "s"]


Seconds = Annotated[float, Field(ge=0), BeforeValidator(_to_seconds, json_schema_input_type=float | str)]
"""A duration, written as seconds or as `50ms`, `10m`, `2h`, `7d`."""
