"""What a pipeline can do. Each subpackage is one kind, found through its entry point like any other package's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from tailrace.core.errors import SettingsError, TailraceError
from tailrace.core.plugins import PluginError, load_plugin, plugin_names, unusable
from tailrace.kinds.faults import declaration_faults, model_faults
from tailrace.sdk.kind import AnyKind, Kind

_GROUP = "tailrace.kinds"
_log = logging.getLogger(__name__)


def kind_names(package: str | None = None) -> list[str]:
    """List the kinds that are installed, or those of one package."""
    return plugin_names(_GROUP, package)


@cache
def load_kind(name: str) -> type[AnyKind]:
    """Import a kind's declaration. Its learners are imported only when a model is built."""
    kind: type[AnyKind] = load_plugin(_GROUP, name, Kind)
    if faults := "; ".join(declaration_faults(kind)):
        raise PluginError(f"{unusable(_GROUP, name)}: {faults}")
    return kind


def require_model(name: str, kind: AnyKind) -> None:
    """Build a model, and raise `SettingsError` if there is none that can serve the kind's routes."""
    with blaming_kind(name, "building its model"):
        model = kind.build()
    if faults := "; ".join(model_faults(kind, model)):
        raise SettingsError(f"The kind {name!r} cannot be used: {faults}")


@contextmanager
def blaming_kind(name: str, doing: str) -> Iterator[None]:
    """Word a crash in a kind's own code. What the machine lacks just now is no fault of the kind's."""
    try:
        yield
    except (TailraceError, OSError, MemoryError):
        raise
    except Exception as error:
        crash = f"{type(error).__name__}: {error}"
        raise SettingsError(f"The kind {name!r} cannot be used: {doing} raised {crash}") from error


def usable_kinds(package: str | None = None) -> dict[str, type[AnyKind]]:
    """Load what `kind_names` lists, but for any that is broken."""
    kinds = {}
    for name in kind_names(package):
        try:
            kinds[name] = load_kind(name)
        except PluginError as error:
            _log.warning("%s", error)
    return kinds
