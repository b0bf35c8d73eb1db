"""How `recommend` presents itself."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from tailrace.formats.files.proposal import Proposal
from tailrace.formats.files.tables import Table
from tailrace.kinds.recommend.events import Erasure, Event, Interaction
from tailrace.kinds.recommend.exports import EXPORTS
from tailrace.kinds.recommend.proposal import propose_repeats
from tailrace.kinds.recommend.routes import ExportParams
from tailrace.kinds.recommend.scene import SCENE
from tailrace.kinds.recommend.settings import RecommendSettings
from tailrace.sdk.guide import MOST_EXAMPLES, Guide, SchemaFor, commonest
from tailrace.sdk.scene import Scene

_EXPORTED_ITEMS_A_PAGE = 400_000


class RecommendGuide(Guide):
    purpose = "Recommends items to users"
    pipeline = "shop"
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"tuning": {}}
    exports = "lists"
    known_files = EXPORTS

    def propose(self, table: Table, target: str | None, schema_for: SchemaFor) -> Proposal:
        proposal = super().propose(table, target, schema_for)
        propose_repeats(table, proposal)
        return proposal

    def doubts(self, settings: RecommendSettings, events: Sequence[Event], times: Sequence[int]) -> list[str]:
        timed = [(event, time) for event, time in zip(events, times, strict=True) if isinstance(event, Interaction)]
        actions = (event.action for event, _ in timed)
        unlisted = commonest(action for action in actions if action is not None and action not in settings.weights)
        doubts = []
        # Without `weights`, one action alone is nothing to weigh.
        if len(unlisted) > (not settings.weights):
            named = ", ".join(repr(action[:100]) for action in unlisted)
            doubts.append(f"These actions are not in `weights`, so each counts 1: {named}.")
        if len(timed) > 1 and len({time for _, time in timed}) == 1:
            doubts.append(
                f"The first {len(timed):,} events have no time, or all the same one. Without times no visit ends, "
                "so there are no visit metrics. If a column holds the time, name it under `fields`."
            )
        return doubts

    def export(self, model: Any, n: int | None) -> Iterator[Mapping[str, Any]]:
        limit = _EXPORTED_ITEMS_A_PAGE // max(n or model.settings.n, 20)
        for offset in count(0, limit):
            rows = model.export(ExportParams(n=n, offset=offset, limit=limit)).rows
            yield from rows
            if len(rows) < limit:
                return

    def examples(self, events: Sequence[Event]) -> Mapping[str, Sequence[str]]:
        erased = {event.user for event in events if isinstance(event, Erasure)}
        kept = [event for event in events if isinstance(event, Interaction) and event.user not in erased]
        users = commonest((event.user for event in kept), len(kept))
        # The middle of the ranking, since the busiest users are often robots.
        typical = users[max(len(users) - MOST_EXAMPLES, 0) // 2 :][:MOST_EXAMPLES]
        return {"users": typical, "items": commonest(event.item for event in kept)}

    def scene(self) -> Scene:
        return SCENE
