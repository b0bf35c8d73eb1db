"""Learns a batch in runs where it can, with exactly the results of one event at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

from tailrace.kinds.recommend.events import Event, Impression, Interaction
from tailrace.kinds.recommend.model import COVERAGE_STRIDE, RecommendModel
from tailrace.learners.recommend.runs import RunLearner
from tailrace.sdk.outputs import Output

# Fewer events than this are learned faster one at a time.
_SHORTEST_RUN = 12
# Fills the place of another kind of event in the columns of a batch.
_STAND_IN = Interaction("", "")


class BatchModel(RecommendModel):
    def learn_batch(self, events: Sequence[Event], times: Sequence[int], quiet: bool) -> Iterable[Sequence[Output]]:
        learner = self._lineup.learner
        if len(events) >= _SHORTEST_RUN and isinstance(learner, RunLearner) and learner.takes_runs:
            return chain.from_iterable(self._learn_in_runs(learner, events, times, quiet))
        return map(self.learn_one, events, times, repeat(quiet))

    def _allows_runs(self, learner: RunLearner, quiet: bool) -> bool:
        """A run makes no list but the learner's own."""
        publish = not quiet and self.settings.publish
        plain = self._lists.plain and (publish is True or learner.lists_visits_in_runs)
        return not self.settings.challengers and (plain or not publish)

    def _weights(self, events: Sequence[Event]) -> list[float]:
        """Give each event's weight, or 0 if it ends a run. Once lists have been shown, a click may reorder them."""
        settings = self.settings
        weight_of: dict[str | None, float] = {action: max(each, 0.0) for action, each in settings.weights.items()}
        shown = self._shown or Impression in map(type, events)
        if shown:
            weight_of |= dict.fromkeys([*settings.experiment.clicks, *settings.experiment.conversions], 0.0)
        return [
            weight_of.get(event.action, 1.0)
            if isinstance(event, Interaction) and not (shown and event.list_id)
            else 0.0
            for event in events
        ]

    def _learn_in_runs(
        self, learner: RunLearner, events: Sequence[Event], times: Sequence[int], quiet: bool
    ) -> Iterator[Iterable[Sequence[Output]]]:
        """Learn runs of interactions, and leave to `learn_one` each event that ends one, or ends a sample of items."""
        interactions = [event if isinstance(event, Interaction) else _STAND_IN for event in events]
        users = [event.user for event in interactions]
        items = [event.item for event in interactions]
        weights = [*self._weights(events), 0.0]
        start, unlearned = 0, -1
        while start < len(events) and self._allows_runs(learner, quiet):
            if unlearned < start:
                unlearned = weights.index(0.0, start)
            room = self._sample_size - 1 - len(self._sample)
            if learner.retunes:  # An alert at a block's end restarts the search.
                room = min(room, self._scores.events.room())
            end = learner.end_of_run(users, items, start, min(unlearned, start + room))
            if end - start >= _SHORTEST_RUN:
                run = slice(start, end)
                yield self._learn_run(
                    learner, interactions[run], users[run], items[run], weights[run], times[run], quiet
                )
                start = end
            yield map(self.learn_one, events[start : end + 1], times[start : end + 1], repeat(quiet))
            start = end + 1
        yield map(self.learn_one, events[start:], times[start:], repeat(quiet))

    def _learn_run(
        self,
        learner: RunLearner,
        events: list[Interaction],
        users: list[str],
        items: list[str],
        weights: list[float],
        times: Sequence[int],
        quiet: bool,
    ) -> list[list[Output]]:
        publish = not quiet and self.settings.publish
        published = publish is True
        covered = slice((-self._learned - 1) % COVERAGE_STRIDE, None, COVERAGE_STRIDE)
        listed, seconds = slice(None) if published else covered, [time / 1000 for time in times]
        ordered = [not event.dated for event in events]
        run = learner.learn_run(
            users, items, weights, listed, self.settings.n, times=seconds, ordered=ordered, visits=publish == "visits"
        )
        for hits in run.visit_hits:
            self._scores.visits.add(hits)
        self._learned += len(items)
        self._sample += items
        after_events = len(run.items) - len(run.ended)
        self._coverage.add(*(run.items[covered] if published else run.items[:after_events]))
        outputs: list[list[Output]] = [[] for _ in events]
        for event, made in zip(events, outputs, strict=True):
            if event.action is not None or event.list_id is not None:
                self._weigh(event, made)
        for number, (at, user) in enumerate(run.ended, after_events):
            outputs[at].append(self._own_list(user, run.items[number], run.scores[number], run.sources[number]))
        for row, rate in self._scores.events.add_many(run.places):
            if alert := self._hit_rate_watch.add(rate, self.settings.drift.hit_rate_fall):
                outputs[run.scored[row]].append(alert)
        if published:
            records = map(self._own_list, users, run.items, run.scores, run.sources)
            for made, record in zip(outputs, records, strict=True):
                made.append(record)
        return outputs
