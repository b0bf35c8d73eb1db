"""What is checked before a node joins, and by `tailrace check`."""

import time

from tailrace.brokers.base import Broker
from tailrace.core.errors import SettingsError
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.storage.generations import require_same_settings, stored_settings
from tailrace.runtime.storage.store import Store

_GHOST_SECONDS = 10
"""A node that was killed stays in the group for a little less than this."""


def check_stored_settings(broker: Broker, store: Store, pipeline: Pipeline) -> bool:
    """Refuse settings that do not fit the stored model. Return whether there is one."""
    stored = stored_settings(broker, store, pipeline)
    if stored is not None:
        require_same_settings(pipeline, stored)
    return stored is not None


def strangers(broker: Broker, store: Store, settings: Settings) -> set[str]:
    """Name the running nodes that do not use this store. Each leaves a file in its own before it joins."""
    return broker.members(settings.group).keys() - store.nodes()


def require_shared_store(broker: Broker, store: Store, settings: Settings) -> None:
    deadline = time.monotonic() + _GHOST_SECONDS
    while others := strangers(broker, store, settings):
        if time.monotonic() > deadline:
            raise SettingsError(unshared_store(store, others))
        time.sleep(0.5)


def unshared_store(store: Store, others: set[str]) -> str:
    return (
        f"state: {store.location} is not shared with the running nodes ({', '.join(sorted(others))}). "
        "Every node needs the same snapshot store: a shared folder, or S3."
    )
