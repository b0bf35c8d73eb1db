"""What a pipeline can do. Each subpackage is one kind, found through its entry point like any other package's."""

import logging

from tailrace.core.plugins import PluginError, load_plugin, plugin_names
from tailrace.sdk.kind import AnyKind, Kind

_GROUP = "tailrace.kinds"
_log = logging.getLogger(__name__)


def kind_names(package: str | None = None) -> list[str]:
    """List the kinds that are installed, or those of one package."""
    return plugin_names(_GROUP, package)


def load_kind(name: str) -> type[AnyKind]:
    """Import a kind's declaration. Its learners are imported only when a model is built."""
    kind: type[AnyKind] = load_plugin(_GROUP, name, Kind)
    return kind


def usable_kinds(package: str | None = None) -> dict[str, type[AnyKind]]:
    """Load what `kind_names` lists, but for any that is broken."""
    kinds = {}
    for name in kind_names(package):
        try:
            kinds[name] = load_kind(name)
        except PluginError as error:
            _log.warning("%s", error)
    return kinds
