"""The stateful half of `recommend`: a learner, its live quality and its alerts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from tailrace.core.errors import BadQuery
from tailrace.core.fields import Fields
from tailrace.core.plugins import load_plugin
from tailrace.core.state import State
from tailrace.kinds.recommend.drift import HitRateWatch, ItemMixWatch
from tailrace.kinds.recommend.events import Erasure, Event, Interaction, Listing, Removal
from tailrace.kinds.recommend.quality import Coverage, HitRates
from tailrace.kinds.recommend.routes import (
    MAX_EXCLUDED,
    MAX_RECENT,
    EraseParams,
    IsgdTuning,
    Items,
    RecommendationsParams,
    SimilarParams,
    TuningParams,
)
from tailrace.kinds.recommend.settings import MODEL_KEYS, RECOMMENDERS, RecommendSettings
from tailrace.learners.recommend import BoostedISGD, Recommender
from tailrace.learners.recommend.runs import RunLearner
from tailrace.learners.tuning import Log, Real
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Mean, Output, Prediction

_SHARED_KEYS = ("repeats", "half_life", "max_users", "max_items", "max_history", "seed")
# Coverage must come out the same when nothing is published, so the lists that it counts are always made.
_COVERAGE_STRIDE = 10
_MIX_SAMPLES_PER_WINDOW = 4
# Fewer events than this are learned faster one at a time.
_SHORTEST_RUN = 12
# Fills the place of another kind of event in the columns of a batch.
_STAND_IN = Interaction("", "")


def _build_learner(settings: RecommendSettings) -> Recommender:
    given = {key: getattr(settings, key) for key in (*_SHARED_KEYS, *MODEL_KEYS.get(settings.model, ()))}
    if settings.tune:
        given["tune"] = {name: (Log if span.log else Real)(span.low, span.high) for name, span in settings.tune if span}
    learner: type[Recommender] = load_plugin(RECOMMENDERS, settings.model, Recommender)
    return learner(**{key: value for key, value in given.items() if value is not None})


class RecommendModel(Model[RecommendSettings, Event]):
    def __init__(self, settings: RecommendSettings) -> None:
        super().__init__(settings)
        self._learner = _build_learner(settings)
        self._hit_rates = HitRates(settings.window)
        self._coverage = Coverage()
        self._hit_rate_watch = HitRateWatch(self._hit_rates.block_size)
        self._item_mix_watch = ItemMixWatch()
        self._sample_size = settings.window // _MIX_SAMPLES_PER_WINDOW
        self._sample: list[str] = []
        self._learned = 0
        self._erased = 0

    def learn_one(self, event: Event, time: int, quiet: bool) -> Sequence[Output]:
        if not isinstance(event, Interaction):
            self._administer(event)
            return ()
        settings = self.settings
        outputs: list[Output] = []
        weight = 1.0 if event.action is None else settings.weights.get(event.action, 1.0)
        if weight:
            self._learn(event, weight, outputs)
        covered = weight and not self._learned % _COVERAGE_STRIDE
        published = settings.publish and not quiet
        if covered or published:
            items, scores, source = self._learner.recommend(event.user, settings.n)
            if covered:
                self._coverage.add(items)
            if published:
                fields = {"user": event.user, "items": items, "scores": scores, "source": source}
                outputs.append(Prediction(fields, event.user))
        return outputs

    def learn_batch(self, events: Sequence[Event], times: Sequence[int], quiet: bool) -> Iterable[Sequence[Output]]:
        learner = self._learner
        if len(events) >= _SHORTEST_RUN and isinstance(learner, RunLearner) and learner.takes_runs:
            return chain.from_iterable(self._learn_in_runs(learner, events, times, quiet))
        return map(self.learn_one, events, times, repeat(quiet))

    def recommendations(self, params: RecommendationsParams) -> Items:
        answer = self._learner.recommend(
            params.user,
            params.n or self.settings.n,
            recent=self._ids(params.recent, "recent", MAX_RECENT),
            exclude=self._ids(params.exclude, "exclude", MAX_EXCLUDED),
            tags=params.tag,
        )
        return Items(**answer._asdict())

    def similar(self, params: SimilarParams) -> Items:
        exclude = self._ids(params.exclude, "exclude", MAX_EXCLUDED)
        answer = self._learner.similar(params.item, params.n or self.settings.n, exclude=exclude, tags=params.tag)
        return Items(**answer._asdict())

    def tuning(self, params: TuningParams) -> IsgdTuning:
        report = self._learner.tuning() if isinstance(self._learner, BoostedISGD) else None
        return IsgdTuning(tuned=report is not None, **report or {})

    def erase(self, params: EraseParams) -> Fields:
        return {"erase": params.id}

    def sizes(self) -> Mapping[str, int]:
        return self._learner.sizes()

    def counts(self) -> Mapping[str, int]:
        evictions = {f"evicted_{table}": count for table, count in self._learner.evictions().items()}
        return {**evictions, "erased_users": self._erased}

    def metrics(self) -> Mapping[str, Mean]:
        return self._hit_rates.overall()

    def window_metrics(self) -> Mapping[str, Mean]:
        return {**self._hit_rates.lately(), "coverage": self._coverage.share_of(self._learner.available_items())}

    def tuned(self) -> Mapping[str, float]:
        return self.tuning(TuningParams()).settings

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return {**parts, "sample": self._sample, "learned": self._learned, "erased": self._erased}

    def restore(self, state: State) -> None:
        for name, part in self._parts().items():
            part.restore(state[name])
        self._sample, self._learned, self._erased = list(state["sample"]), state["learned"], state["erased"]

    def _parts(self) -> dict[str, Any]:
        return {
            "learner": self._learner,
            "hit_rates": self._hit_rates,
            "coverage": self._coverage,
            "hit_rate_watch": self._hit_rate_watch,
            "item_mix_watch": self._item_mix_watch,
        }

    def _learn(self, event: Interaction, weight: float, outputs: list[Output]) -> None:
        places = self._learner.score_and_learn_one(event.user, event.item, weight)
        rate = None if places is None else self._hit_rates.add(*places)
        if rate is not None and (alert := self._hit_rate_watch.add(rate, self.settings.drift.hit_rate_fall)):
            outputs.append(alert)
            if isinstance(self._learner, BoostedISGD):
                self._learner.retune()
        self._learned += 1
        self._sample.append(event.item)
        if len(self._sample) == self._sample_size:
            if alert := self._item_mix_watch.add(self._sample, self.settings.drift.item_shift):
                outputs.append(alert)
            self._sample = []
            if not self._learned % (self._sample_size * _MIX_SAMPLES_PER_WINDOW):
                self._coverage.end_window()

    def _learn_in_runs(
        self, learner: RunLearner, events: Sequence[Event], times: Sequence[int], quiet: bool
    ) -> Iterator[Iterable[Sequence[Output]]]:
        """Learn runs of interactions, and leave to `learn_one` each event that ends one or could raise an alert."""
        interactions = [event if isinstance(event, Interaction) else _STAND_IN for event in events]
        users = [event.user for event in interactions]
        items = [event.item for event in interactions]
        weight_of: Mapping[Any, float] = self.settings.weights
        # A weight of 0 ends a run, and so does the one after the last event.
        weights = [0.0 if event is _STAND_IN else weight_of.get(event.action, 1.0) for event in interactions] + [0.0]
        start, unlearned = 0, -1
        while start < len(events):
            if unlearned < start:
                unlearned = weights.index(0.0, start)
            room = min(self._hit_rates.room(), self._sample_size - 1 - len(self._sample))
            end = learner.end_of_run(items, start, min(unlearned, start + room))
            if end - start >= _SHORTEST_RUN:
                yield self._learn_run(learner, users[start:end], items[start:end], weights[start:end], quiet)
                start = end
            yield map(self.learn_one, events[start : end + 1], times[start : end + 1], repeat(quiet))
            start = end + 1

    def _learn_run(
        self, learner: RunLearner, users: list[str], items: list[str], weights: list[float], quiet: bool
    ) -> list[list[Output]]:
        published = self.settings.publish and not quiet
        covered = slice((-self._learned - 1) % _COVERAGE_STRIDE, None, _COVERAGE_STRIDE)
        run = learner.learn_run(users, items, weights, slice(None) if published else covered, self.settings.n)
        self._hit_rates.add_many(run.places)
        self._learned += len(items)
        self._sample += items
        self._coverage.add(*(run.items[covered] if published else run.items))
        if not published:
            return [[] for _ in users]
        return [
            [Prediction({"user": user, "items": shown, "scores": scores, "source": source}, user)]
            for user, shown, scores, source in zip(users, run.items, run.scores, run.sources, strict=True)
        ]

    def _administer(self, event: Listing | Removal | Erasure) -> None:
        match event:
            case Listing():
                self._learner.list_item(event.item, available=event.available, tags=event.tags)
            case Removal():
                self._learner.list_item(event.item, available=False)
            case Erasure():
                self._erased += self._learner.forget_user(event.user)

    def _ids(self, values: list[str], name: str, most: int) -> list[str]:
        """Split at commas, except in a value that is itself the id of an item."""
        ids: list[str] = []
        for value in values:
            ids += [value] if self._learner.knows_item(value) else [part.strip() for part in value.split(",")]
            if len(ids) > most:
                raise BadQuery(f"{name}: more than {most} items")
        return ids
