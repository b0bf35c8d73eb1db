"""The `notify` section."""

import base64
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, HttpUrl, SecretStr

from tailrace.core.errors import SettingsError
from tailrace.core.settings import Section, suggest
from tailrace.kinds import usable_kinds
from tailrace.runtime.config.pipeline import Pipeline

_RUNTIME_ALERTS = ("halted", "crashed", "models_dropped")


def _web_address(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value())))
    except ValueError:  # Its message would quote the address.
        raise ValueError("expected an address that begins with http:// or https://") from None


def signing_key(secret: SecretStr) -> bytes:
    """Standard Webhooks writes a key in base 64, after `whsec_`. Any other secret is its own key."""
    text = secret.get_secret_value()
    return base64.b64decode(text[6:], validate=True) if text.startswith("whsec_") else text.encode()


def _usable_secret(secret: SecretStr) -> SecretStr:
    signing_key(secret)
    return secret


class Receiver(Section):
    """A webhook that alerts are posted to."""

    url: Annotated[SecretStr, AfterValidator(_web_address)]
    """It is treated as a secret, so no log shows it."""
    format: Literal["json", "slack"] = "json"
    """The alert as the API gives it, or a message for Slack's incoming webhooks."""
    types: list[str] | None = Field(None, min_length=1)
    """Only alerts of these types."""
    pipelines: list[str] | None = Field(None, min_length=1)
    """Only alerts of these pipelines."""
    secret: Annotated[SecretStr, Field(min_length=16), AfterValidator(_usable_secret)] | None = None
    """Requests are signed with it."""
    per_minute: int = Field(60, ge=1, le=60_000)
    """At most this many requests in any minute. Further alerts wait."""


def check_receivers(receivers: Sequence[Receiver], pipelines: Mapping[str, Pipeline]) -> None:
    """A misspelt filter would keep every alert back in silence."""
    types = {*_RUNTIME_ALERTS, *(name for pipeline in pipelines.values() for name in pipeline.kind.alert_types)}
    if any(name not in types for receiver in receivers for name in receiver.types or ()):
        types |= {name for kind in usable_kinds().values() for name in kind.alert_types}
    for number, receiver in enumerate(receivers):
        for key, given, known in (("types", receiver.types, types), ("pipelines", receiver.pipelines, pipelines)):
            if unknown := [name for name in given or () if name not in known]:
                raise SettingsError(
                    f"notify[{number}].{key}: {unknown[0]!r} is not known; {suggest(unknown[0], known)}"
                )
