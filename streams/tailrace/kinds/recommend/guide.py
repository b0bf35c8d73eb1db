"""How `recommend` presents itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from tailrace.kinds.recommend.events import Erasure, Event, Interaction
from tailrace.kinds.recommend.scene import SCENE
from tailrace.sdk.guide import MOST_EXAMPLES, Guide, commonest
from tailrace.sdk.scene import Scene


class RecommendGuide(Guide):
    purpose = "Recommends items to users"
    pipeline = "shop"
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"tuning": {}}

    def examples(self, events: Sequence[Event]) -> Mapping[str, Sequence[str]]:
        erased = {event.user for event in events if isinstance(event, Erasure)}
        kept = [event for event in events if isinstance(event, Interaction) and event.user not in erased]
        users = commonest((event.user for event in kept), len(kept))
        # The middle of the ranking, since the busiest users are often robots.
        typical = users[max(len(users) - MOST_EXAMPLES, 0) // 2 :][:MOST_EXAMPLES]
        return {"users": typical, "items": commonest(event.item for event in kept)}

    def scene(self) -> Scene:
        return SCENE
