"""What a pipeline can do. Each subpackage is one kind, and names its `Kind` class `KIND`."""

import importlib
import pkgutil

from tailrace.sdk.kind import AnyKind


def kind_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def load_kind(name: str) -> type[AnyKind]:
    """Import a kind's declaration. Its learners are imported only when a model is built."""
    kind: type[AnyKind] = importlib.import_module(f"{__name__}.{name}").KIND
    return kind
