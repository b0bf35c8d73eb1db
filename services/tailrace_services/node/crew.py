"""A node's replicas, and their place among those of the other nodes."""

import asyncio
import ipaddress
import random
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import Unavailable
from tailrace.core.records import Partition
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.replica.latency import Latency
from tailrace.runtime.replica.standing import ShardStatus
from tailrace_services.logs import redact
from tailrace_services.node.duties import NodeRole, Seat, duty_of
from tailrace_services.node.peers import Beat, Peers
from tailrace_services.node.supervisor import Supervisor
from tailrace_services.node.wire import Begin, Query

_DIRECT_SECONDS = 0.1


class Elsewhere(Unavailable):
    """This node cannot answer a query, and those at `urls` say that they can."""

    def __init__(self, reason: str, urls: list[str]) -> None:
        super().__init__(reason)
        self.urls = urls


class Crew:
    def __init__(self, broker: Broker, settings: Settings, name: str, role: NodeRole, url: str) -> None:
        self.supervisors = {
            pipeline.name: [
                Supervisor(Begin(settings, pipeline.name, shard, name)) for shard in range(pipeline.common.shards)
            ]
            for pipeline in settings.pipelines.values()
        }
        self.all = [supervisor for shards in self.supervisors.values() for supervisor in shards]
        self.peers = Peers(broker, settings.node.prefix, name)
        self.assigned: frozenset[Partition] = frozenset()
        """The journal partitions that the group has given this node."""
        self._settings = settings
        self._secrets = settings.secrets()
        self._name = name
        self._role = role
        self._url = url
        self._host = socket.gethostname()
        self._stopping = False

    async def run(self) -> None:
        """Return after `stop`, once every replica has saved."""
        async with asyncio.TaskGroup() as group:
            running = [group.create_task(each.run()) for each in self.all]
            while not all(each.done() for each in running):
                self._direct()
                await asyncio.sleep(_DIRECT_SECONDS)

    def stop(self) -> None:
        self._stopping = True
        for supervisor in self.all:
            supervisor.stop()

    def _shards(self) -> Iterator[tuple[Pipeline, int, Supervisor]]:
        for name, pipeline in self._settings.pipelines.items():
            yield from ((pipeline, shard, supervisor) for shard, supervisor in enumerate(self.supervisors[name]))

    def _direct(self) -> None:
        others = self.peers.others()
        learners = self._role == "learn" or any(seat.role == "learn" for beat in others for seat in beat.seats.values())
        seats = {each[0].shard_name(each[1]): self._seat(*each, learners) for each in self._shards()}
        if self._settings.node.kafka is not None:
            self.peers.post(Beat(self._name, self._url, self._host if _is_loopback(self._url) else None, seats))
        if self._stopping:
            return  # A leader that is stopping has a snapshot to write.
        informed = self.peers.complete or self._settings.node.kafka is None
        for pipeline, shard, supervisor in self._shards():
            name, followers = pipeline.shard_name(shard), pipeline.common.followers
            if informed:
                theirs = {beat.node: beat.seats[name] for beat in others if name in beat.seats}
                supervisor.assign(duty_of(self._name, name, theirs | {self._name: seats[name]}, followers))
            elif seats[name].assigned:
                supervisor.assign("lead")
            elif supervisor.duty != "idle" or (followers is None and self._role != "learn"):
                supervisor.assign("keep")

    def _seat(self, pipeline: Pipeline, shard: int, supervisor: Supervisor, learners: bool) -> Seat:
        status = supervisor.last_status()
        assigned = (pipeline.journal_topic, shard) in self.assigned
        leads = status.role == "leader" or supervisor.duty == "lead"
        problem = status.problem and self.redacted(status.problem)
        seat = Seat(self._role, assigned, leads, supervisor.health, status.state, problem)
        if (learners or pipeline.common.followers is not None) and (assigned or leads):
            seat.status = msgspec.structs.replace(status, problem=problem, role="idle", latency=Latency())
        return seat

    def redacted(self, text: str) -> str:
        return redact(text, self._secrets)

    def alone_with(self, pipeline: Pipeline, shard: int) -> bool:
        """Whether the shard is this node's to lead, and no other could stand in."""
        others = [seat for _, seat in self._seats_elsewhere(pipeline, shard) if seat.state != "halted"]
        return (pipeline.journal_topic, shard) in self.assigned and not any(seat.health for seat in others)

    def _seats_elsewhere(self, pipeline: Pipeline, shard: int) -> list[tuple[Beat, Seat]]:
        name = pipeline.shard_name(shard)
        return [(beat, beat.seats[name]) for beat in self.peers.others() if name in beat.seats]

    async def query(self, pipeline: Pipeline, query: Query) -> Any:
        shard = 0 if query.by is None else pipeline.shard_of(query.by)
        supervisor = self.supervisors[pipeline.name][shard]
        try:
            if supervisor.silent and self._able(pipeline, shard):
                raise Unavailable(f"{pipeline.name} does not answer on this node just now.")
            return await supervisor.ask(query)
        except Unavailable as error:
            raise Elsewhere(str(error), self._able(pipeline, shard)) from None

    def _able(self, pipeline: Pipeline, shard: int) -> list[str]:
        peers = self._seats_elsewhere(pipeline, shard)
        urls = [beat.url for beat, seat in peers if seat.health and beat.host in (None, self._host)]
        return random.sample(urls, len(urls))

    async def statuses(self, pipeline: Pipeline) -> list[ShardStatus]:
        """For a shard that has no replica here, it is the leader's."""

        async def of(shard: int, supervisor: Supervisor) -> ShardStatus:
            return self._status_elsewhere(pipeline, shard) or await supervisor.status()

        return await asyncio.gather(*(of(*each) for each in enumerate(self.supervisors[pipeline.name])))

    def last_statuses(self, pipeline: Pipeline) -> list[ShardStatus]:
        """Do the same without asking the replicas."""
        shards = enumerate(self.supervisors[pipeline.name])
        return [self._status_elsewhere(pipeline, shard) or supervisor.last_status() for shard, supervisor in shards]

    def _status_elsewhere(self, pipeline: Pipeline, shard: int) -> ShardStatus | None:
        idle = self.supervisors[pipeline.name][shard].duty == "idle"
        seats = [seat for _, seat in self._seats_elsewhere(pipeline, shard) if seat.status] if idle else []
        return max(seats, key=lambda seat: (seat.leads, seat.health)).status if seats else None


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
