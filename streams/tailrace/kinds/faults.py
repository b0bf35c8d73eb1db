"""What keeps a kind from working, as far as that shows without an event."""

import inspect
import re
from collections.abc import Iterator

import msgspec

from tailrace.core.inputs import Input
from tailrace.sdk.kind import AnyKind
from tailrace.sdk.model import KindSettings, Model
from tailrace.sdk.routes import Answer

PIPELINE_KEYS = frozenset(
    {"kind", "inputs", "by", "shards", "keyed", "followers", "halt"}
    | {"max_models", "max_models_bytes", "max_stored_models", "max_links", "max_links_bytes"}
    | {field.alias or name for name, field in Input.model_fields.items()}
)
PIPELINE_ROUTES = frozenset(
    {
        ("POST", "/events"),
        ("GET", "/dead-letters"),
        ("GET", "/dead-letters/{offset}"),
        ("POST", "/dead-letters/redrive"),
        ("GET", "/history"),
        ("GET", "/examples"),
    }
)
"""The layers above define these keys and routes for every pipeline. A test holds the two lists against them."""


def declaration_faults(kind: type[AnyKind]) -> Iterator[str]:
    if inspect.isabstract(kind):
        yield f"it does not define {', '.join(f'`{name}`' for name in sorted(kind.__abstractmethods__))}"
    try:
        msgspec.msgpack.Decoder(kind.event_type)
    except AttributeError:
        yield "it has no `event_type`"
    except TypeError as error:
        yield f"its `event_type` cannot be journalled: {error}"
    for name, base in (("settings_type", KindSettings), ("prediction_type", Answer)):
        if not (isinstance(declared := getattr(kind, name, None), type) and issubclass(declared, base)):
            yield f"its `{name}` must be a subclass of {base.__name__}"
            return
    for name, field in kind.settings_type.model_fields.items():
        if (key := field.alias or name) in PIPELINE_KEYS:
            yield f"its setting `{key}` has the name of one that every pipeline has"
    yield from _route_faults(kind)


def _route_faults(kind: type[AnyKind]) -> Iterator[str]:
    earlier: list[tuple[str, str]] = []
    for route in kind.routes:
        for method, path in sorted(PIPELINE_ROUTES):
            if method == route.method and _covers(route.path, path):
                yield f"its route {method} {route.path} clashes with {method} {path}, which every pipeline has"
        for method, path in earlier:
            if method == route.method and _covers(path, route.path):
                yield f"its route {method} {route.path} is hidden by its earlier {method} {path}"
        earlier.append((route.method, route.path))


def _covers(template: str, path: str) -> bool:
    """A placeholder at the end takes slashes too."""
    parts = re.split(r"\{.*?\}", template)
    pattern = "[^/]+".join(map(re.escape, parts)) + (".*" if template.endswith("}") else "")
    return re.fullmatch(pattern, path) is not None


def model_faults(kind: AnyKind, model: object) -> Iterator[str]:
    if not isinstance(model, Model):
        yield f"`build` returns a {type(model).__name__}, which is no Model"
        return
    for route in kind.routes:
        if not callable(getattr(model, route.handler, None)):
            yield f"{type(model).__name__} has no method `{route.handler}` for the route {route.method} {route.path}"
