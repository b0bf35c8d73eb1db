"""When a leader writes snapshots, and what it may then let go of."""

import logging
import time
from itertools import pairwise

from tailrace.brokers.base import Broker
from tailrace.core.errors import TailraceError
from tailrace.core.state import digest
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.replica.shard import Gate, Shard
from tailrace.runtime.storage.snapshot_format import Header
from tailrace.runtime.storage.store import BadSnapshot, SnapshotId, Store

log = logging.getLogger(__name__)

JOURNAL_KEPT_SECONDS = 3600
_TRIM_EVERY_SECONDS = 600
_REPLAY_TO_WRITE_RATIO = 5
_RETRY_SECONDS = 10


class Snapshots:
    def __init__(self, broker: Broker, store: Store, settings: Settings, pipeline: Pipeline, number: int) -> None:
        self.failure: str | None = None
        """Why the latest attempt failed, if it did."""
        self._broker = broker
        self._store = store
        self._group = settings.group
        self._rules = settings.node.snapshots
        self._name = pipeline.name
        self._journal = (pipeline.journal_topic, number)
        self._number = number
        self._cost = 0.0
        self._attempted = time.monotonic()
        self._next_trim = 0.0

    def due(self, shard: Shard) -> bool:
        waited = time.monotonic() - self._attempted
        if not shard.replay_seconds or (self.failure and waited < _RETRY_SECONDS):
            return False
        # Learning stops while a snapshot is written, so a large state gets one less often.
        long_replay = shard.replay_seconds >= max(self._rules.replay, _REPLAY_TO_WRITE_RATIO * self._cost)
        return long_replay or waited >= self._rules.every

    def write(self, shard: Shard, gate: Gate) -> str | None:
        """Snapshot committed state and return its digest. A failure loses nothing: the journal has it all."""
        began = time.monotonic()
        snapshot = SnapshotId(self._number, shard.entry_id.generation, shard.entry_id.sequence)
        settings = shard.models.settings
        header = Header(
            shard.journal_id, shard.entry_id, shard.end, settings, shard.progress, shard.totals, time.time()
        )
        try:
            with gate.exclusive():
                state = shard.models.state()
            self._store.save(self._name, snapshot, header, state)
            fingerprint = digest(state)
        except Exception as error:  # A model too deep to pickle is as survivable as a full disk.
            failure = str(error) if isinstance(error, TailraceError) else repr(error)
            if self.failure is None:
                log.error("No snapshot could be written; learning goes on, but a restart will be slower. %s", failure)
            self.failure = failure
            return None
        finally:
            self._attempted = time.monotonic()
        self.failure, self._cost = None, self._attempted - began
        shard.replay_seconds, shard.digest = 0.0, fingerprint
        log.debug("Wrote snapshot %s", snapshot)
        return fingerprint

    def tidy(self, shard: Shard) -> None:
        """Delete old snapshots and trim the journal."""
        try:
            stored = self._store.snapshots(self._name, self._number)
            current = [each for each in stored if each.generation == shard.entry_id.generation]
            # Until then, this generation may depend on the snapshot that it was rolled back to.
            if len(current) < 2:
                return
            while len(stored) > self._rules.keep:
                stored.remove(spare := self._least_useful(stored))
                self._store.delete(self._name, spare)
            if time.monotonic() >= self._next_trim:
                self._next_trim = time.monotonic() + _TRIM_EVERY_SECONDS
                self._trim(shard, current[:2])
        except TailraceError as error:
            log.warning("Old snapshots and journal entries were not removed. %s", error)

    def _least_useful(self, stored: list[SnapshotId]) -> SnapshotId:
        """The newest two serve recovery. The rest serve rollback, so they are spread `every` apart."""
        for snapshot, earlier in pairwise(stored[2:]):
            if self._written(snapshot) - self._written(earlier) < self._rules.every:
                return snapshot
        return stored[-1]

    def _written(self, snapshot: SnapshotId) -> float:
        try:
            return self._store.header(self._name, snapshot).written
        except BadSnapshot:
            return 0.0

    def _trim(self, shard: Shard, newest: list[SnapshotId]) -> None:
        partition = self._journal
        recent = self._broker.offsets_at([partition], round((time.time() - JOURNAL_KEPT_SECONDS) * 1000))[partition]
        if recent <= self._broker.starts([partition])[partition]:
            return
        if strangers := self._broker.members(self._group).keys() - self._store.nodes():
            raise TailraceError(f"These nodes do not share the snapshot store: {', '.join(sorted(strangers))}")
        for snapshot in newest:
            self._store.verify(self._name, snapshot)
            header = self._store.header(self._name, snapshot)
            if header.journal_id != shard.journal_id:
                raise BadSnapshot(f"Snapshot {snapshot} belongs to another journal")
            recent = min(recent, header.end)
        self._broker.trim(partition, recent)
