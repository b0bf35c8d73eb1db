"""A `predict` pipeline's model: checks an event, predicts it, finds its label, learns, and watches for drift."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from operator import sub
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.state import State
from tailrace.kinds.predict import alerts
from tailrace.kinds.predict.events import Event, Features, Label, Observation, Sample, Target, abridged
from tailrace.kinds.predict.lineup import Said
from tailrace.kinds.predict.queries import Queries
from tailrace.kinds.predict.runs import Run, find_run
from tailrace.kinds.predict.scoreboard import PUBLISHED
from tailrace.kinds.predict.settings import ID, PredictSettings
from tailrace.kinds.predict.vocabulary import TEXT
from tailrace.kinds.predict.waiting import Ticket, Waiting
from tailrace.learners.clock import WITNESSES, Clock
from tailrace.learners.drift import ErrorDrift, FeatureDrift, Rise
from tailrace.sdk.outputs import Output, Prediction
from tailrace.sdk.promotion import MAIN, promoted_with_warning

_LEAST_SPREAD_OF_MISTAKES = 0.15
"""As if one label in 45 were wrong."""
SHORTEST_RUN = 16
"""Fewer events than this are quicker one by one."""


class PredictModel(Queries):
    def __init__(self, settings: PredictSettings) -> None:
        super().__init__(settings)
        self._clock = Clock()
        self._waiting = Waiting(settings.labels)
        self._feature_drift = FeatureDrift()
        self._error_drift = ErrorDrift(resolution=_LEAST_SPREAD_OF_MISTAKES if settings.classify else 0.0)
        self._configure_drift()

    def configure(self, settings: PredictSettings) -> None:
        if self._inputs.configure(settings):
            self._feature_drift = FeatureDrift()  # A change that the user made is no drift.
        self._scores.configure(settings)
        self._lineup.configure(settings)
        self._waiting.configure(settings.labels)
        self.settings = settings
        self._configure_drift()

    def _configure_drift(self) -> None:
        wanted = self.settings.alerts
        self._feature_drift.least_distance, self._feature_drift.muted = wanted.feature_shift, wanted.mute
        self._error_drift.least_rise = wanted.error_rise
        self._feature_drift.cool_down = self._error_drift.cool_down = wanted.cool_down

    def learn_one(self, event: Event, time: int, quiet: bool) -> Sequence[Output]:
        outputs: list[Output] = []
        if type(event) is Observation:
            if event.target is not None and event.id is not None and self._waiting.expects(event.id):
                self._label(event.id, event.target, time, outputs)
            else:
                self._observe(event, time, outputs)
        elif type(event) is Label:
            self._label(event.id, event.target, time, outputs)
        else:
            self._promote(event.model, time, outputs)  # type: ignore[union-attr]
        if self._lineup.troubles:
            self._report_troubles(outputs)
        return outputs

    def _observe(self, event: Observation, time: int, outputs: list[Output]) -> None:
        target, inputs, waiting = event.target, self._inputs, self._waiting
        x, new = inputs.types.check(event.features, event.numeric)
        if self._classify and target is not None:
            self._check_class(target)
        sample = inputs.sample(event, x, time)
        if new:
            self._check_text(sample, new)
            self._pin(x, new)
        if (now := self._clock.tick(time)) is not None and (waiting.tickets or waiting.early):
            waiting.expire(now)
        model, said = self._lineup.predict(sample)
        fields = self._published(event.id, model, said.guesses[PUBLISHED], said.details.get(PUBLISHED))
        outputs.append(Prediction(fields, event.id))
        keys = inputs.observe(event, x, time)
        if shifts := self._feature_drift.update(abridged(x)):
            outputs.append(alerts.feature_drift(shifts))
        if target is None and event.id is not None:
            by_column = dict(zip(self._scores.board.columns, said.guesses, strict=True))
            target = waiting.hold(event.id, Ticket(sample, by_column, said.memos, said.details, keys))
            if target is not None and self._classify and not self._has_room_for(target):
                return
        if target is not None:
            self._teach(sample, keys, target, said, time, outputs)

    def _label(self, identity: str, target: Target, time: int, outputs: list[Output]) -> None:
        if self._classify:
            self._check_class(target)
        if (ticket := self._waiting.claim(identity, target, time)) is not None:
            guesses = [ticket.guesses.get(column, math.nan) for column in self._scores.board.columns]
            self._teach(ticket.sample, ticket.keys, target, Said(guesses, ticket.memos, ticket.details), time, outputs)
        if unmatched := self._waiting.review(self.settings.alerts.unmatched_labels):
            outputs.append(alerts.unmatched_labels(self.settings.target, unmatched))

    def _teach(self, sample: Sample, keys: Features, target: Any, said: Said, time: int, outputs: list[Output]) -> None:
        lineup, y = self._lineup, self._classes.index(target) if self._classify else target
        lineup.learn(sample, y, said)
        self._inputs.label(keys, self._classes.values[y] if self._classify else target, time)
        # A threshold trades one kind of mistake for another, which is no drift.
        shares = said.details.get(PUBLISHED) if self.settings.threshold else None
        error = abs((shares.index(max(shares)) if shares else said.guesses[PUBLISHED]) - y)
        if error == error and (rise := self._error_drift.update(min(float(error), 1.0) if self._classify else error)):
            outputs.append(self._performance_drift(rise))
        if self.settings.auto_promote and (leader := lineup.significant_leader(self.settings.promotion_lead)):
            outputs.append(alerts.promoted(leader, lineup.live, lineup.contenders[leader].lead, self._classify))
            lineup.promote(leader, time)

    def _promote(self, name: str, time: int, outputs: list[Output]) -> None:
        if name in self._lineup.contenders and (warning := self._warning(name)):
            outputs.append(promoted_with_warning(name, self._lineup.live, warning))
        self._lineup.promote(name, time)

    def learn_batch(self, events: Sequence[Event], times: Sequence[int], quiet: bool) -> Iterable[Sequence[Output]]:
        return chain.from_iterable(self._learn_in_runs(events, times, quiet))

    def _learn_in_runs(
        self, events: Sequence[Event], times: Sequence[int], quiet: bool
    ) -> Iterator[Iterable[Sequence[Output]]]:
        """Looking ahead is wasted when a run ends early, so the next look goes only a few times as far."""
        start, ahead = 0, 16 * SHORTEST_RUN
        while start < len(events):
            end, learned = min(start + min(ahead, self._longest_run()), len(events)), 0
            if end - start >= SHORTEST_RUN:
                outputs, failure = self._learn_run(events[start:end], times[start:end], quiet)
                yield outputs
                if failure is not None:
                    raise failure
                start, learned = start + len(outputs), len(outputs)
            if start < end or not learned:
                end = start + (1 if learned >= SHORTEST_RUN else 2 * SHORTEST_RUN)
                yield map(self.learn_one, events[start:end], times[start:end], repeat(quiet))
                start = end
            ahead = 4 * max(learned, SHORTEST_RUN)

    def _longest_run(self) -> int:
        if self._waiting.tickets or self._waiting.early or self._inputs.computes:
            return 0
        return self._lineup.longest_run()

    def _learn_run(
        self, events: Sequence[Any], times: Sequence[int], quiet: bool
    ) -> tuple[list[list[Output]], Exception | None]:
        """Do as `learn_one` for the first events. Return their outputs, and the next one's failure if it has one."""
        inputs, is_label = self._inputs, self._waiting.expects if self._waiting.settled else None
        run = find_run(events, times, inputs, self._classes if self._classify else None, is_label)
        guesses, opinions, failure = self._lineup.learn_run(run)
        count = len(guesses)
        ids = [event.id for event in events[:count]]
        outputs: list[list[Output]]
        if quiet:
            outputs = [[] for _ in ids]
        elif self._classify:
            outputs = [
                [each] for each in map(Prediction, map(self._published, ids, repeat(MAIN), guesses, opinions), ids)
            ]
        else:
            outputs = [
                [Prediction({ID: identity, "prediction": guess, "probabilities": None, "model": MAIN}, identity)]
                for identity, guess in zip(ids, guesses, strict=True)
            ]
        if count:
            inputs.time, inputs.dated = times[count - 1], events[count - 1].dated
            for time in times[max(count - WITNESSES, 0) : count]:
                self._clock.tick(time)
            self._watch_run(run, guesses, outputs)
            self._report_troubles(outputs[-1])
        return outputs if failure is None else outputs[:-1], failure

    def _watch_run(self, run: Run, guesses: list[float], outputs: list[list[Output]]) -> None:
        errors = list(map(abs, map(sub, guesses, run.ys)))
        rises = self._error_drift.update_many([min(float(each), 1.0) for each in errors] if self._classify else errors)
        start, rows = 0, list(map(abridged, run.rows)) if run.table is None else run.rows
        # An alert on the errors names the features that had shifted by then, so they are watched no further ahead.
        for last, rise in [*rises, (len(errors) - 1, None)]:
            table = None if run.table is None else run.table[start : last + 1]
            for index, shifts in self._feature_drift.update_many(rows[start : last + 1], run.names, table):
                outputs[start + index].append(alerts.feature_drift(shifts))
            if rise is not None:
                outputs[last].append(self._performance_drift(rise))
            start = last + 1

    def _performance_drift(self, rise: Rise) -> Output:
        return alerts.performance_drift(self.settings.target, self._classify, rise, self._feature_drift.most_shifted())

    def _report_troubles(self, outputs: list[Output]) -> None:
        for name, trouble in self._lineup.troubles:
            outputs.append(alerts.diverged(name, trouble, self._feature_drift.most_shifted()))
        self._lineup.troubles.clear()

    def _pin(self, x: Features, new: dict[str, str]) -> None:
        types = self._inputs.types
        if any(types.pinned.get(name, found) != found for name, found in new.items()):
            self._feature_drift = FeatureDrift()  # It has been counting this number as a category.
            self._configure_drift()
        types.pin(x, new, self.settings.max_features)

    def _check_class(self, target: Target) -> None:
        settings, live = self.settings, self._lineup.contenders[self._lineup.live].predictor
        if live.max_classes:
            why = "the live model knows only two; wrap it in multiclass.OneVsRestClassifier"
            self._classes.check(target, settings.target, live.max_classes, why)
        self._classes.check(target, settings.target, settings.max_classes, "that is past `max_classes`")

    def _has_room_for(self, target: Target) -> bool:
        """Other classes may have taken the last places while an early label was held."""
        try:
            self._check_class(target)
        except InvalidEvent:
            return False
        return True

    def _check_text(self, sample: Sample, new: dict[str, str]) -> None:
        """Try new text features on an untrained copy, since a model that fails half-way must be restored."""
        texts = [name for name, found in new.items() if found == TEXT and name in sample.features]
        live = self._lineup.contenders[self._lineup.live].predictor

        def takes_without(*names: str) -> bool:
            rest = {name: value for name, value in sample.features.items() if name not in names}
            return live.takes(Sample(rest, sample.time))

        if texts and not takes_without() and takes_without(*texts):
            refused = next((name for name in texts[:20] if takes_without(name)), texts[0])
            advice = f"list it in `ignore` or `features.text`, or {live.text_advice}"
            shown = reprlib.repr(sample.features[refused])
            raise InvalidEvent(refused, f"is text, which {live.description} cannot take ({shown}); {advice}")

    def sizes(self) -> Mapping[str, int]:
        return self._inputs.derived.sizes() | {
            "features": len(self._inputs.types.pinned),
            "watched_features": self._feature_drift.watched,
            "classes": len(self._classes.values),
            "waiting_predictions": len(self._waiting.tickets),
            "waiting_labels": len(self._waiting.early),
            "settled_ids": len(self._waiting.settled),
            "waiting_bytes": self._waiting.bytes,
            "warm_up_bytes": self._lineup.examples_bytes,
            "model_parts": sum(contender.parts for contender in self._lineup.contenders.values()),
        }

    def counts(self) -> Mapping[str, int]:
        return {
            **self._waiting.counts,
            **self._inputs.derived.counts(),
            "labels": self._scores.baselines.count,
            "withheld_predictions": self._lineup.withheld,
            "model_restarts": self._lineup.restarts,
            "forgotten_features": self._inputs.types.forgotten,
        }

    def _parts(self) -> dict[str, Any]:
        return {
            "classes": self._classes,
            "lineup": self._lineup,
            "waiting": self._waiting,
            "clock": self._clock,
            "feature_drift": self._feature_drift,
            "error_drift": self._error_drift,
        }

    def state(self) -> State:
        return self._inputs.state() | {name: part.state() for name, part in self._parts().items()}

    def restore(self, state: State) -> None:
        self._inputs.restore(state)
        for name, part in self._parts().items():
            part.restore(state.get(name, {}))
