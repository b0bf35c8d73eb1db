"""Finds kinds, recommenders and jobs through entry points, Tailrace's own included."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tailrace.core.errors import NotFound, TailraceError


class PluginError(TailraceError):
    """An installed plug-in cannot be used. The message names its package."""


def plugin_names(group: str, package: str | None = None) -> list[str]:
    """List a group, such as `tailrace.kinds`, or one package's part of it, and import nothing."""
    return sorted(name for name, offers in _offers(group).items() if not package or package in map(_package, offers))


def load_plugin(group: str, name: str, base: type | None = None) -> Any:
    """Import a plug-in, which must be an instance or a subclass of `base`. Raise `NotFound` or `PluginError`."""
    entry = find_plugin(group, name)
    failure = unusable(group, name)
    try:
        plugin = entry.load()
    except Exception as error:
        raise PluginError(f"{failure}: {type(error).__name__}: {error}") from error
    if base is not None and not issubclass(plugin if isinstance(plugin, type) else type(plugin), base):
        raise PluginError(f"{failure}: {entry.value} is no {base.__name__}")
    return plugin


def unusable(group: str, name: str) -> str:
    """Begin the message about a plug-in that is at fault."""
    return f"The {_noun(group)} {name!r} of the package {_package(find_plugin(group, name))} cannot be used"


def find_plugin(group: str, name: str) -> EntryPoint:
    """A name that two packages claim is refused, since replicas that chose differently would learn differently."""
    if name not in _offers(group):
        from tailrace.core.settings import suggest  # It imports pydantic, which `--help` does without.

        raise NotFound(f"There is no {_noun(group)} {name[:100]!r}; {suggest(name[:100], _offers(group))}")
    entry, *rivals = offers = _offers(group)[name]
    if rivals:
        packages = " and ".join(sorted(map(_package, offers)))
        raise PluginError(f"The packages {packages} each have a {_noun(group)} called {name!r}. Uninstall one.")
    return entry


def package_summary(group: str, name: str) -> str:
    """Say where a plug-in comes from, without importing it."""
    entry = _offers(group)[name][0]
    summary = entry.dist and entry.dist.metadata["Summary"]
    return f"From {_package(entry)}: {summary}" if summary else f"From {_package(entry)}"


@cache
def _offers(group: str) -> dict[str, list[EntryPoint]]:
    offers: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=group):
        offers.setdefault(entry.name, []).append(entry)
    if not offers:
        raise PluginError(f"Tailrace is installed without its {group}. In a checkout, run: pip install --no-deps -e .")
    return offers


def _noun(group: str) -> str:
    return group.removeprefix("tailrace.").removesuffix("s")


def _package(entry: EntryPoint) -> str:
    return entry.module if entry.dist is None else entry.dist.name
