"""A shard's models: one, or with `by` one for each value."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import msgspec

from tailrace.core.capped import byte_cap
from tailrace.core.errors import BadQuery, InvalidEvent, NotFound
from tailrace.core.joins import Join
from tailrace.core.state import State
from tailrace.runtime.config.pipeline import ModelSettings
from tailrace.runtime.engine.intake import Step
from tailrace.runtime.engine.report import Report, pool, report_of
from tailrace.runtime.engine.roster import Roster
from tailrace.runtime.engine.rows import Rows
from tailrace.sdk.model import AnyModel
from tailrace.sdk.outputs import Alert, Output

Learned = tuple[str | None, Sequence[Output]]
"""The `by` value of the model that learned, and its outputs."""
MODELS_DROPPED = "models_dropped"
"""The type of an alert that any pipeline with `by` may raise."""
_BETWEEN_ALERTS = 86_400_000
_MEASURED_AT_ONCE = 8


class Models:
    """The base case: one model learns everything."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.kind = settings.load()
        self._step_type: Any = Step[self.kind.event_type]  # type: ignore[name-defined]
        self._decode_steps = msgspec.msgpack.Decoder(list[self._step_type]).decode  # type: ignore[name-defined]
        self.pulse: Callable[[], None] = lambda: None
        """Called for each model in a loop over many, so that slow work can be told from a hang."""
        self.rows = Rows()
        if settings.by is None:
            self._model = self.kind.build()

    def learn(self, step: Step[Any], quiet: bool) -> Learned:
        """If this raises `InvalidEvent`, nothing has changed."""
        return None, self._model.learn_one(step.event, step.time, quiet)

    def learn_batch(self, steps: Sequence[Step[Any]], quiet: bool) -> Iterable[Learned]:
        """Yield what `learn` would return for each step."""
        events, times = [step.event for step in steps], [step.time for step in steps]
        return zip(repeat(None), self._model.learn_batch(events, times, quiet))

    def replay(self, steps: Sequence[Step[Any]]) -> None:
        deque(self.learn_batch(steps, True), maxlen=0)
        self.note_rows(steps)

    def note_rows(self, steps: Sequence[Step[Any]]) -> None:
        self.rows.note(steps, self.settings.max_links)

    def decode_steps(self, data: bytes) -> list[Step[Any]]:
        steps: list[Step[Any]] = self._decode_steps(data)
        return steps

    def tidy(self) -> bool:
        """Do a short step of housekeeping on disk, and say whether there is more. Call it while no events come.

        Learning does the same. It is how copies of a model from before an erasure go.
        """
        return False

    def prepare_report(self) -> bool:
        """Do a short step of the next `report`, and say whether there is more, so that queries can come between."""
        return False

    def by_values(self) -> list[str | None]:
        return [None]

    def select(self, by: str | None) -> AnyModel:
        if by is not None:
            raise BadQuery("by: this pipeline has one model for everything; leave `by` out")
        return self._model

    def configure(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.kind = settings.load()
        self._model.configure(self.kind.settings)

    def finish(self) -> Iterator[Learned]:
        yield None, self._model.finish()

    def report(self) -> Report:
        """With `by`, it costs time only for the models in memory that have changed since the last."""
        return report_of(self._model)

    def state(self) -> State:
        """It holds views, so it is good only until these models next change or `tidy`, or in a forked child."""
        return {"models": [[None, self._model.state()]]} | self.rows.state()

    def restore(self, state: State) -> None:
        ((_, saved),) = state["models"]
        self._model.restore(saved)
        self.rows.restore(state)


class ModelsByValue(Models):
    """Routes each event by its `by` value or, lacking one, by the id of the earlier event that it follows."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._roster = Roster(self.kind, settings.max_models, settings.max_models_bytes)
        self._links: Join[str, Step[Any]] = Join(*_link_caps(settings))
        self._retired = Report(counts={"evicted_models": 0, "unrouted_events": 0})
        self._alerted: int | None = None
        """The time of the event with which dropped models were last reported."""

    def learn(self, step: Step[Any], quiet: bool) -> Learned:
        by, roster = step.by, self._roster
        erases = self.kind.erases(step.event) is not None
        if erases and by not in roster:
            return by, self._erase_without_model(step, quiet)
        if by is None:
            link = str(self.kind.follows(step.event))
            by = self._links.opened.entries.get(link)
            if by is None or by not in roster:
                self._retired.counts["unrouted_events"] += self._links.hold(link, step)
                return None, ()
        outputs = roster.learn(by, step, quiet)
        if (opened := self.kind.opens(step.event)) is not None:
            outputs = [*outputs, *self._link(opened, by, quiet)]
        if len(roster) > self._most_stored():
            outputs = [*outputs, *self._drop(step.time)]
        roster.make_room(self.pulse)
        if erases:
            roster.spill.scrub()
        roster.spill.tidy()
        return by, outputs

    def learn_batch(self, steps: Sequence[Step[Any]], quiet: bool) -> Iterable[Learned]:
        return map(self.learn, steps, repeat(quiet))

    def _erase_without_model(self, step: Step[Any], quiet: bool) -> list[Output]:
        """One that names no value is for every model. Even a model that was dropped may have left a copy on disk."""

        def erase(model: AnyModel) -> Sequence[Output]:
            try:
                return model.learn_one(step.event, step.time, quiet)
            except InvalidEvent:  # Others have changed already, so the event cannot be rejected.
                return ()

        erased = self._roster.change_each(erase, self.pulse) if step.by is None else ()
        outputs = [output for _, own in erased for output in own]
        self._roster.spill.scrub()
        self._roster.spill.tidy()
        return outputs

    def _link(self, link: str, by: str, quiet: bool) -> Sequence[Output]:
        self._links.opened.put(link, by)
        if (early := self._links.early.pop(link)) is not None:
            try:
                return self._roster.learn(by, early, quiet)
            except InvalidEvent:
                self._retired.counts["unrouted_events"] += 1
        return ()

    def _most_stored(self) -> int:
        return max(self.settings.max_stored_models, self.settings.max_models)

    def _drop(self, time: int) -> list[Output]:
        while len(self._roster) > (most := self._most_stored()):
            last = self._roster.drop_idlest()
            self._retired = pool([self._retired, Report(last.metrics, counts=last.counts | {"evicted_models": 1})])
            self.pulse()
        if self._alerted is not None and time < self._alerted + _BETWEEN_ALERTS:
            return []
        self._alerted, field, dropped = time, str(self.settings.by), self._retired.counts["evicted_models"]
        message = (
            f"There are more than {most:,} values of {field} in a shard, so the models that are idle longest are "
            f"dropped, and start afresh with their next event: {dropped:,} so far. Raise `max_stored_models`."
        )
        return [Alert(MODELS_DROPPED, field, message, details={"dropped": dropped, "max_stored_models": most})]

    def tidy(self) -> bool:
        return self._roster.spill.tidy()

    def prepare_report(self) -> bool:
        return self._roster.measure(self.pulse, _MEASURED_AT_ONCE)

    def by_values(self) -> list[str | None]:
        return list(self._roster)

    def select(self, by: str | None) -> AnyModel:
        if by is None:
            raise BadQuery(f"by: this pipeline has a model for each {self.settings.by}; name one with ?by=")
        if by not in self._roster:
            raise NotFound(f"There is no model for {self.settings.by} {by!r}: it has had no event, or was evicted")
        return self._roster.read(by)

    def configure(self, settings: ModelSettings) -> None:
        kind, roster = settings.load(), self._roster
        if kind.settings != self.kind.settings:
            # A spilled model is opened under the settings that it was packed with, so the roster's kind changes last.
            deque(roster.change_each(lambda model: model.configure(kind.settings), self.pulse), maxlen=0)
        self.settings, self.kind = settings, kind
        roster.kind, roster.most, roster.most_bytes = kind, settings.max_models, settings.max_models_bytes
        roster.make_room(self.pulse)
        self._links.cap(*_link_caps(settings))

    def finish(self) -> Iterator[Learned]:
        return self._roster.change_each(lambda model: model.finish(), self.pulse)

    def report(self) -> Report:
        roster, links, early = self._roster, self._links.opened, self._links.early
        sizes = {
            "models": len(roster),
            "spilled_models": len(roster.spill),
            "links": len(links.entries),
            "links_bytes": links.bytes,
            "early_events": len(early.entries),
            "early_events_bytes": early.bytes,
        }
        return pool([roster.report(self.pulse), self._retired, Report(sizes=sizes)])

    def state(self) -> State:
        return self._roster.state() | {
            "links": list(self._links.opened.entries),
            "link_values": list(self._links.opened.entries.values()),
            "early": msgspec.msgpack.encode(list(self._links.early.entries.values())),
            "retired": msgspec.to_builtins(self._retired),
            "alerted": self._alerted,
            **self.rows.state(),
        }

    def restore(self, state: State) -> None:
        self._roster.restore(state, self.pulse)
        self.rows.restore(state)
        self._links.opened.restore(zip(state["links"], state["link_values"], strict=True))
        early = self.decode_steps(state["early"])
        self._links.early.restore((str(self.kind.follows(step.event)), step) for step in early)
        self._retired, self._alerted = msgspec.convert(state["retired"], Report), state.get("alerted")


def _link_caps(settings: ModelSettings) -> tuple[int, int]:
    return settings.max_links, byte_cap(settings.max_links_bytes, settings.max_links, 256)


def new_models(settings: ModelSettings) -> Models:
    return Models(settings) if settings.by is None else ModelsByValue(settings)
