"""Scores each event before learning it, and raises one alert for each burst of high scores."""

import bisect
import inspect
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from river import anomaly, base, preprocessing

from tailrace.sdk import (
    Alert,
    BadQuery,
    InvalidEvent,
    Mean,
    Model,
    Output,
    Prediction,
    SettingsError,
    State,
    freeze,
    thaw,
)
from tailrace_anomaly.events import Reading, Scored, ScoreParams, parse_reading
from tailrace_anomaly.settings import AnomalySettings

_DETECTORS = {
    name: found for name in anomaly.__all__ if issubclass(found := getattr(anomaly, name), base.AnomalyDetector)
}


class AnomalyModel(Model[AnomalySettings, Reading]):
    def __init__(self, settings: AnomalySettings) -> None:
        super().__init__(settings)
        self._detector = _new_detector(settings)
        self._features: set[str] = set()
        self._recent: deque[float] = deque()
        self._sorted: list[float] = []
        self._events = self._anomalies = self._in_burst = self._since_anomaly = 0

    def learn_one(self, event: Reading, time: int, quiet: bool) -> Sequence[Output]:
        features = self._features | event.features.keys()
        if len(features) > self.settings.max_features:
            raise InvalidEvent(None, f"it would bring the features past {self.settings.max_features:,} (max_features)")
        scored = self._score(event)
        self._detector.learn_one(event.features)
        self._features = features
        self._remember(scored.score)
        self._events += 1
        self._anomalies += scored.anomalous
        outputs: list[Output] = [Prediction(dict(scored), key=event.id)]
        if self._completes_burst(scored.anomalous):
            outputs.append(self._alert(scored))
        return outputs

    def score(self, params: ScoreParams) -> Scored:
        try:
            return self._score(parse_reading(params.model_dump(), self.settings))
        except InvalidEvent as error:
            raise BadQuery(str(error)) from None

    def _score(self, event: Reading) -> Scored:
        # River's scalers make room for any feature that they are shown, and a query must change nothing.
        known = {name: value for name, value in event.features.items() if name in self._features}
        score, threshold = float(self._detector.score_one(known)) if known else 0.0, self._threshold()
        return Scored(
            id=event.id, score=score, threshold=threshold, anomalous=threshold is not None and score > threshold
        )

    def _threshold(self) -> float | None:
        if self._events < self.settings.warm_up:
            return None
        return self._sorted[int(self.settings.quantile * len(self._sorted))]

    def _remember(self, score: float) -> None:
        self._recent.append(score)
        bisect.insort(self._sorted, score)
        if len(self._recent) > self.settings.window:
            del self._sorted[bisect.bisect_left(self._sorted, self._recent.popleft())]

    def _completes_burst(self, anomalous: bool) -> bool:
        self._since_anomaly = 0 if anomalous else self._since_anomaly + 1
        self._in_burst = 0 if self._since_anomaly >= self.settings.calm else self._in_burst + anomalous
        return anomalous and self._in_burst == self.settings.burst

    def _alert(self, scored: Scored) -> Alert:
        message = f"An event scored {scored.score:.4g}, above the threshold of {scored.threshold:.4g}"
        ending = f", which makes {self._in_burst} in a burst." if self._in_burst > 1 else "."
        return Alert("anomaly", scored.id or f"event {self._events}", message + ending, scored.threshold, scored.score)

    def state(self) -> State:
        return {
            "detector": freeze(self._detector).data,
            "features": sorted(self._features),
            "recent": list(self._recent),
            "counters": [self._events, self._anomalies, self._in_burst, self._since_anomaly],
        }

    def restore(self, state: State) -> None:
        self._detector = thaw(state["detector"])
        self._features = set(state["features"])
        self._recent, self._sorted = deque(state["recent"]), sorted(state["recent"])
        self._events, self._anomalies, self._in_burst, self._since_anomaly = state["counters"]

    def sizes(self) -> Mapping[str, int]:
        return {"features": len(self._features), "scores": len(self._recent)}

    def counts(self) -> Mapping[str, int]:
        return {"anomalies": self._anomalies}

    def metrics(self) -> Mapping[str, Mean]:
        return {"anomaly_rate": Mean(self._anomalies, self._events)}

    def window_metrics(self) -> Mapping[str, Mean]:
        return {"mean_score": Mean(sum(self._recent), len(self._recent))}

    def tuned(self) -> Mapping[str, float]:
        threshold = self._threshold()
        return {} if threshold is None else {"threshold": threshold}


def _new_detector(settings: AnomalySettings) -> Any:
    if (make := _DETECTORS.get(settings.detector)) is None:
        raise SettingsError(f"detector: {settings.detector!r} is none of {', '.join(sorted(_DETECTORS))}")
    # Every replica must make the same random choices.
    seed = {"seed": settings.params.get("seed") or 0} if "seed" in inspect.signature(make).parameters else {}
    try:
        detector = make(**settings.params | seed)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"params: {error}") from None
    return detector if settings.scaler is None else getattr(preprocessing, settings.scaler)() | detector
