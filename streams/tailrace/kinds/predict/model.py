"""A `predict` pipeline's model: checks an event, predicts it, finds its label, learns, and watches for drift."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tailrace.core.errors import BadQuery, InvalidEvent, NotFound
from tailrace.core.fields import Fields, to_id
from tailrace.core.settings import suggest
from tailrace.core.state import State
from tailrace.core.times import format_time
from tailrace.kinds.predict import alerts, answers
from tailrace.kinds.predict.comparison import compare
from tailrace.kinds.predict.events import Event, Features, Label, Observation, Parser, Target
from tailrace.kinds.predict.lineup import Lineup
from tailrace.kinds.predict.predictors import Opinion
from tailrace.kinds.predict.scoreboard import LAST, PUBLISHED, TYPICAL
from tailrace.kinds.predict.settings import ID, PredictSettings
from tailrace.kinds.predict.vocabulary import TEXT, Classes, FeatureTypes
from tailrace.kinds.predict.waiting import Ticket, Waiting
from tailrace.learners.drift import ErrorDrift, FeatureDrift
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Mean, Output, Prediction

_LEAST_SPREAD_OF_MISTAKES = 0.15
"""As if one label in 45 were wrong."""


class PredictModel(Model[PredictSettings, Event]):
    def __init__(self, settings: PredictSettings) -> None:
        super().__init__(settings)
        self._classify = settings.classify
        self._types = FeatureTypes()
        self._classes = Classes()
        self._lineup = Lineup(settings, self._classes)
        self._waiting = Waiting(settings.labels)
        self._feature_drift = FeatureDrift()
        self._error_drift = ErrorDrift(resolution=_LEAST_SPREAD_OF_MISTAKES if settings.classify else 0.0)
        self.configure(settings)

    def configure(self, settings: PredictSettings) -> None:
        self._lineup.configure(settings)
        self._waiting.configure(settings.labels)
        self._feature_drift.least_distance = settings.alerts.feature_shift
        self._error_drift.least_rise = settings.alerts.error_rise
        self._feature_drift.cool_down = self._error_drift.cool_down = settings.alerts.cool_down
        self.settings = settings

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
            self._lineup.promote(event.model, format_time(time))  # type: ignore[union-attr]
        if troubles := self._lineup.troubles:
            shifts = self._feature_drift.most_shifted()
            outputs += [alerts.diverged(name, trouble, shifts) for name, trouble in troubles]
            troubles.clear()
        return outputs

    def _observe(self, event: Observation, time: int, outputs: list[Output]) -> None:
        x, target, waiting = event.features, event.target, self._waiting
        new = self._types.check(x)
        if self._classify and target is not None:
            self._check_class(target)
        if new:
            self._check_text(x, new)
            self._types.pin(new, self.settings.max_features)
        if waiting.tickets or waiting.early:
            waiting.expire(time)
        model, opinion, guesses, memos = self._lineup.predict(x, len(self._classes.values))
        outputs.append(Prediction(self._published(event.id, model, opinion), event.id))
        if shifts := self._feature_drift.update(x):
            outputs.append(alerts.feature_drift(shifts))
        if target is None and event.id is not None:
            by_column = dict(zip(self._lineup.scoreboard.columns, guesses, strict=True))
            target = waiting.hold(event.id, Ticket(time, x, by_column, memos))
            if target is not None and self._classify and not self._has_room_for(target):
                return
        if target is not None:
            self._teach(x, target, guesses, memos, outputs)

    def _label(self, identity: str, target: Target, time: int, outputs: list[Output]) -> None:
        if self._classify:
            self._check_class(target)
        if (ticket := self._waiting.claim(identity, target, time)) is not None:
            guesses = [ticket.guesses.get(column, math.nan) for column in self._lineup.scoreboard.columns]
            self._teach(ticket.features, target, guesses, ticket.memos, outputs)

    def _teach(
        self, x: Features, target: Any, guesses: list[float], memos: dict[int, list[float]], outputs: list[Output]
    ) -> None:
        y = self._classes.index(target) if self._classify else target
        self._lineup.learn(x, y, guesses, memos)
        error = abs(guesses[PUBLISHED] - y)
        if error == error and (rise := self._error_drift.update(min(error, 1.0) if self._classify else error)):
            shifts = self._feature_drift.most_shifted()
            outputs.append(alerts.performance_drift(self.settings.target, self._classify, rise, shifts))

    def _published(self, identity: str | None, model: str, opinion: Opinion) -> dict[str, Any]:
        if opinion is None or not self._classify:
            return {ID: identity, "prediction": opinion, "probabilities": None, "model": model}
        return {
            ID: identity,
            "prediction": self._classes.values[opinion.index(max(opinion))],
            "probabilities": dict(zip(self._classes.indices, opinion, strict=True)),
            "model": model,
        }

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

    def _check_text(self, x: Features, new: dict[str, str]) -> None:
        """Try new text features on an untrained copy, since a model that fails half-way must be restored."""
        texts = [name for name, found in new.items() if found == TEXT]
        live = self._lineup.contenders[self._lineup.live].predictor

        def takes_without(*names: str) -> bool:
            return live.takes({name: value for name, value in x.items() if name not in names})

        if texts and not takes_without() and takes_without(*texts):
            refused = next((name for name in texts[:20] if takes_without(name)), texts[0])
            reason = f"is text, which {live.description} cannot take; list it in `ignore`, or encode it in `model`"
            raise InvalidEvent(refused, reason)

    def predict(self, params: answers.PredictParams) -> answers.Predicted:
        fields = {name: value for name, value in (params.model_extra or {}).items() if name != "time"}
        try:
            identity = None if fields.get(ID) is None else to_id(fields[ID], ID)
            x = Parser(self.settings).features(fields)
            new = self._types.check(x) or {}
        except InvalidEvent as error:
            raise BadQuery(str(error)) from None
        # No model has learned anything of a new feature, and some of River's would store its name.
        fixed = self._lineup.contenders[self._lineup.live].predictor.fixed
        known = {name: value for name, value in x.items() if fixed or name not in new}
        try:
            return answers.Predicted(**self._published(identity, *self._lineup.ask(known, len(self._classes.values))))
        except (LookupError, TypeError, ValueError) as error:
            raise BadQuery(f"The live model cannot predict this event: {type(error).__name__}: {error}") from error

    def tuning(self, params: answers.TuningParams) -> answers.Tuning:
        name = self._known(params.model or self._lineup.live)
        report = self._lineup.contenders[name].predictor.tuning()
        return answers.Tuning(model=name, tuned=report is not None, **report or {})

    def models(self, params: answers.NoParams) -> answers.Comparison:
        return compare(self._lineup, self._classify)

    def promote(self, params: answers.PromoteParams) -> Fields:
        return {"promote": self._known(params.model)}

    def _known(self, name: str) -> str:
        if name not in self._lineup.contenders:
            raise NotFound(f"There is no model called {name!r}; {suggest(name, self._lineup.contenders)}")
        return name

    def metrics(self) -> Mapping[str, Mean]:
        return self._with_baselines(self._lineup.scoreboard.metrics)

    def window_metrics(self) -> Mapping[str, Mean]:
        return self._with_baselines(self._lineup.scoreboard.window_metrics)

    def _with_baselines(self, measure: Callable[[int], dict[str, Mean]]) -> dict[str, Mean]:
        prefixes = {PUBLISHED: "", LAST: "last_value_", TYPICAL: "majority_" if self._classify else "mean_"}
        return {prefix + name: mean for column, prefix in prefixes.items() for name, mean in measure(column).items()}

    def tuned(self) -> Mapping[str, float]:
        report = self._lineup.contenders[self._lineup.live].predictor.tuning()
        return report["settings"] if report else {}

    def sizes(self) -> Mapping[str, int]:
        return {
            "features": len(self._types.pinned),
            "watched_features": self._feature_drift.watched,
            "classes": len(self._classes.values),
            "waiting_predictions": len(self._waiting.tickets),
            "waiting_labels": len(self._waiting.early),
            "settled_ids": len(self._waiting.settled),
            "model_parts": sum(contender.parts for contender in self._lineup.contenders.values()),
        }

    def counts(self) -> Mapping[str, int]:
        lineup = self._lineup
        return self._waiting.counts | {
            "labels": lineup.baselines.count,
            "withheld_predictions": lineup.withheld,
            "model_restarts": lineup.restarts,
            "forgotten_features": self._types.forgotten,
        }

    def _parts(self) -> dict[str, Any]:
        return {
            "types": self._types,
            "classes": self._classes,
            "lineup": self._lineup,
            "waiting": self._waiting,
            "feature_drift": self._feature_drift,
            "error_drift": self._error_drift,
        }

    def state(self) -> State:
        return {name: part.state() for name, part in self._parts().items()}

    def restore(self, state: State) -> None:
        for name, part in self._parts().items():
            part.restore(state[name])
