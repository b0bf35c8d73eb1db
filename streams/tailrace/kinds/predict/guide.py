"""How `predict` presents itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from tailrace.formats.files.proposal import Proposal, propose_mapping
from tailrace.formats.files.tables import Table
from tailrace.formats.mapping import TIME
from tailrace.kinds.predict.events import Event, Observation
from tailrace.kinds.predict.proposal import propose_ignored, propose_target
from tailrace.kinds.predict.scene import SCENE
from tailrace.kinds.predict.settings import ID, PredictSettings
from tailrace.sdk.guide import MOST_EXAMPLES, Guide, SchemaFor
from tailrace.sdk.scene import Scene


class PredictGuide(Guide):
    purpose = "Predicts a target from each event"
    pipeline = "demand"
    takes_target = True
    console = Path(__file__).with_name("console")
    findings: ClassVar = {"models": {}, "tuning": {}}

    def propose(self, table: Table, target: str | None, schema_for: SchemaFor) -> Proposal:
        goal = propose_target(table, target)
        column = goal.settings["target"]
        if column.lower() in (ID, TIME):
            goal.settings["target"] = "target"
        proposal = propose_mapping(table, schema_for(goal.settings), reserved=[column, goal.settings["target"]])
        if column != goal.settings["target"]:
            proposal.map("target", [column], f"{column} is called target, since its own name has a meaning here.")
        propose_ignored(table, column, proposal)
        return Proposal(goal.settings | proposal.settings, goal.guesses + proposal.guesses)

    def doubts(self, settings: PredictSettings, events: Sequence[Event], times: Sequence[int]) -> list[str]:
        from tailrace.kinds.predict.doubts import doubts

        return doubts(settings, events, times)

    def examples(self, events: Sequence[Event]) -> Mapping[str, Sequence[Any]]:
        return {"features": [event.features for event in events if isinstance(event, Observation)][-MOST_EXAMPLES:]}

    def scene(self) -> Scene:
        return SCENE
