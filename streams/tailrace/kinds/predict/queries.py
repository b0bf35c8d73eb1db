"""The parts of a `predict` model, and all that is asked of them. Nothing here changes them."""

from collections.abc import Mapping
from typing import Any

from tailrace.core.errors import BadQuery, InvalidEvent
from tailrace.core.fields import Fields, to_id
from tailrace.core.times import parse_time
from tailrace.formats.mapping import TIME
from tailrace.kinds.predict import answers
from tailrace.kinds.predict.comparison import compare
from tailrace.kinds.predict.events import Event, Features, Observation, Parser
from tailrace.kinds.predict.explanations import contributions, rough_importance
from tailrace.kinds.predict.inputs import Inputs
from tailrace.kinds.predict.lineup import Lineup
from tailrace.kinds.predict.scores import Scores
from tailrace.kinds.predict.settings import ID, PredictSettings
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Mean
from tailrace.sdk.promotion import as_frozen_baseline, frozen_challenger

MOST_NAMED = 100
LATEST = 20
"""A feature is missed if each of so many of the latest labelled events had it."""


class Queries(Model[PredictSettings, Event]):
    def __init__(self, settings: PredictSettings) -> None:
        super().__init__(settings)
        self._classify = settings.classify
        self._inputs = Inputs(settings)
        self._classes = Classes()
        self._scores = Scores(settings, self._classes)
        self._lineup = Lineup(settings, self._classes, self._scores)

    def predict(self, params: answers.PredictParams, options: answers.PredictOptions) -> answers.Asked:
        inputs, name = self._inputs, self._lineup.known(options.model or self._lineup.live)
        predictor, fields = self._lineup.contenders[name].predictor, params.model_extra or {}
        try:
            event, time = self._event_of(fields)
            x, new = inputs.types.check(event.features)
            unknown = [feature for feature in new or () if feature not in inputs.types.pinned]
            # No model has learned anything of a new feature, and some of River's would store its name.
            known = x if predictor.fixed else {feature: value for feature, value in x.items() if feature not in unknown}
            sample = inputs.sample(event, known, time)
        except InvalidEvent as error:
            raise BadQuery(str(error)) from None
        try:
            speaker, guess, detail = self._lineup.ask(name, sample)
        except (LookupError, TypeError, ValueError) as error:
            raise BadQuery(f"The model {name} cannot predict this event: {type(error).__name__}: {error}") from error
        answer = self._published(event.id, speaker, guess, detail)
        if options.explain:
            parts, output = {}, int(guess) if self._classify and guess == guess else 0
            if speaker == name and guess == guess:
                parts = contributions(predictor, sample, len(self._classes.values), output)
            answer["contributions"] = parts
        return answers.Asked(**answer, unknown_features=unknown[:MOST_NAMED], missing_features=self._missing(x))

    def _event_of(self, fields: Fields) -> tuple[Observation, int]:
        parser, timed = Parser(self.settings), fields.get(TIME) not in (None, "")
        identity = None if fields.get(ID) is None else to_id(fields[ID], ID)
        event = Observation(parser.features(fields), identity, None, self._inputs.dated, parser.hidden(fields))
        return event, parse_time(fields[TIME]) if timed and event.dated else self._inputs.time

    def _missing(self, x: Features) -> list[str]:
        latest, pinned = [sample.features for sample, _ in self._lineup.latest(LATEST)], self._inputs.types.pinned
        absent = (name for name in (latest[0] if latest else ()) if name in pinned and name not in x)
        return [name for name in absent if all(name in features for features in latest)][:MOST_NAMED]

    def _published(self, identity: str | None, model: str, guess: float, detail: list[float] | None) -> dict[str, Any]:
        fields = {ID: identity, "prediction": guess if guess == guess else None, "probabilities": None, "model": model}
        if self.settings.interval:
            fields["low"], fields["high"] = detail or (None, None)
        elif detail is not None:
            fields["prediction"] = self._classes.values[int(guess)]
            fields["probabilities"] = dict(zip(self._classes.indices, detail, strict=True))  # type: ignore[assignment]
        return fields

    def tuning(self, params: answers.TuningParams) -> answers.Tuning:
        name = self._lineup.known(params.model or self._lineup.live)
        report = self._lineup.contenders[name].predictor.tuning()
        return answers.Tuning(model=name, tuned=report is not None, **report or {})

    def models(self, params: answers.ModelsParams) -> answers.Comparison:
        return compare(self._lineup, self._scores, self._classes if self._classify else None, params.importance)

    def promote(self, params: answers.PromoteParams) -> Fields:
        contender = self._lineup.contenders[self._lineup.known(params.model)]
        # The live model's failures are dead letters, so this one would halt the pipeline.
        if contender.failing or not all(contender.predictor.takes(sample) for sample, _ in self._lineup.latest(1)):
            why = contender.problem or "it cannot take the latest event"
            raise BadQuery(f"The model {params.model} cannot go live, because {why}")
        warning = self._warning(params.model)
        return {"promote": params.model} | ({"warning": warning} if warning else {})

    def _warning(self, name: str) -> str | None:
        return self._lineup.warning(name, self._scores.board.scored(self._lineup.contenders[name].column), "label")

    def metrics(self) -> Mapping[str, Mean]:
        return self._quality(window=False)

    def window_metrics(self) -> Mapping[str, Mean]:
        return self._quality(window=True) | self._watched()

    def _quality(self, window: bool) -> dict[str, Mean]:
        means = self._scores.with_baselines(window=window)
        if name := frozen_challenger({name: each.freeze_after for name, each in self.settings.challengers.items()}):
            return as_frozen_baseline(self._scores.of(self._lineup.contenders[name].column, window=window)) | means
        return means

    def _watched(self) -> dict[str, Mean]:
        if not self.settings.watch:
            return {}
        shares = rough_importance(self._lineup.contenders[self._lineup.live].predictor)
        return {f"importance({name})": Mean(shares.get(name, 0.0), bool(shares)) for name in self.settings.watch}

    def tuned(self) -> Mapping[str, float]:
        report = self._lineup.contenders[self._lineup.live].predictor.tuning()
        return report["settings"] if report else {}
