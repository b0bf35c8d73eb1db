"""A broker in one SQLite file, for one node. Other processes can read and write it while the node runs."""

from tailrace.brokers.embedded.broker import EmbeddedBroker

__all__ = ["EmbeddedBroker"]
