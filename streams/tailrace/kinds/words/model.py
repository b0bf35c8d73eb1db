"""The word tracker as a pipeline's model."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from tailrace.core.fields import Fields
from tailrace.core.markup import without_markup
from tailrace.core.state import State
from tailrace.core.times import format_time
from tailrace.kinds.words import api
from tailrace.kinds.words.events import Document
from tailrace.kinds.words.settings import WordsSettings
from tailrace.learners.words import Change, Excerpt, Report, Story, WordTracker
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Alert, Output, Prediction

_TERMS_IN_A_MESSAGE = 4
_HEADLINE = re.compile(r"\A([^\n.!?]*\w)\s*\n(?=[A-Z])")


class WordsModel(Model[WordsSettings, Document]):
    def __init__(self, settings: WordsSettings) -> None:
        super().__init__(settings)
        self._tracker = WordTracker(**settings.model_dump(exclude={"text"}))

    def configure(self, settings: WordsSettings) -> None:
        super().configure(settings)
        for name in settings.changeable - {"text"}:
            setattr(self._tracker, name, getattr(settings, name))

    def learn_one(self, event: Document, time: int, quiet: bool) -> Sequence[Output]:
        tracker = self._tracker
        if event.erase and event.id is not None:
            tracker.erase(event.id)
            return ()
        reports = tracker.learn_one(event.text, time, id=event.id, source=event.source)
        if quiet or not (reports or tracker.raised):
            return ()
        return [*self._outputs(reports), *map(_emerging_alert, tracker.raised)]

    def finish(self) -> Sequence[Output]:
        return self._outputs(self._tracker.finish())

    def _outputs(self, reports: list[Report]) -> list[Output]:
        outputs: list[Output] = []
        for report in reports:
            ranking = [{"word": change.word, "score": change.score, "count": change.count} for change in report.changes]
            outputs.append(Prediction({"period": report.period, "changes": ranking}, key=report.period))
            outputs += [self._alert(report, change) for change in report.changes if change.alert]
        return outputs

    def _alert(self, report: Report, change: Change) -> Alert:
        period = report.period
        others = [other.word for other in report.changes if other.story == change.word and other is not change]
        if self.settings.detector == "calibrated":
            message = f'"{change.word}" is used in a new way in {period} (effect {change.effect:.2f}'
        else:
            moved = f'{self.settings.series} series of "{change.word}" moved in {period}'
            message = f"The {moved} (by {change.effect:.2f}"
        message += f", {change.count} uses)"
        parts = {"more often near": change.gained, "less often near": change.lost, "changed with": others}
        message += "".join(f"; {name} {_some(terms)}" for name, terms in parts.items() if terms)
        details = {name: getattr(change, name) for name in ("effect", "score", "count", "gained", "lost", "example")}
        details = {"period": period, **details, "terms": [change.word, *others], "examples": _shown(change.examples)}
        return Alert("semantic_change", change.word, f"{message}.", change.before, change.after, details)

    def emerging(self, params: api.EmergingParams) -> api.Emerging:
        stories = self._tracker.emerging(params.period)
        if params.sort == "score":
            stories.sort(key=lambda story: -story.score)
        return api.Emerging.model_validate({"stories": list(map(_plain, stories[: params.n]))})

    def changes(self, params: api.ChangesParams) -> api.Changes:
        report = self._tracker.changes(params.period)
        changes = list(map(_plain, report.changes[: params.n]))
        return api.Changes.model_validate(_plain(report) | {"changes": changes, "periods": self._tracker.periods()})

    def neighbours(self, params: api.NeighboursParams) -> api.Neighbours:
        neighbourhood = self._tracker.neighbours(params.word, params.period, params.n, params.since)
        return api.Neighbours.model_validate(neighbourhood, from_attributes=True)

    def series(self, params: api.SeriesParams) -> api.Series:
        answer = {"word": self._tracker.spelling(params.word), "series": self._tracker.points(params.word)}
        return api.Series.model_validate(answer, from_attributes=True)

    def contexts(self, params: api.ContextsParams) -> api.Contexts:
        contexts = self._tracker.contexts(params.word, params.period)
        excerpts = {"before": _shown(contexts.before), "after": _shown(contexts.after)}
        return api.Contexts.model_validate(_plain(contexts) | excerpts)

    def erase(self, params: api.EraseParams) -> Fields:
        return {"erase": params.id}

    def state(self) -> State:
        return self._tracker.state()

    def restore(self, state: State) -> None:
        self._tracker.restore(state)

    def sizes(self) -> Mapping[str, int]:
        return self._tracker.sizes()

    def counts(self) -> Mapping[str, int]:
        return self._tracker.counts()


def _emerging_alert(story: Story) -> Alert:
    message = f'"{story.term}" is emerging in {story.period} ({story.count} documents, {story.expected:.2g} expected)'
    if others := [term for term in story.terms if term not in story.term]:
        message += f", with {_some(others)}"
    details = {name: value for name, value in _plain(story).items() if name not in ("term", "time")}
    message += f': "{details["examples"][0]["plain"]}"' if story.examples else "."
    return Alert("emerging", story.term, message, story.expected, story.count, details)


def _some(terms: Sequence[str]) -> str:
    return ", ".join(terms[:_TERMS_IN_A_MESSAGE])


def _shown(excerpts: Sequence[Excerpt]) -> list[dict[str, Any]]:
    return [
        {
            "id": each.id,
            "text": each.text,
            "plain": _readable(each),
            "time": format_time(each.time),
            "period": each.period,
        }
        for each in excerpts
    ]


def _readable(excerpt: Excerpt) -> str:
    before, after = ("\N{HORIZONTAL ELLIPSIS}" * clipped for clipped in excerpt.clipped)
    text = _HEADLINE.sub(r"\1: ", without_markup(excerpt.text))
    return " ".join(f"{before} {text} {after}".split())


def _plain(result: msgspec.Struct) -> dict[str, Any]:
    """Return a result's fields, with its time and its examples as they are published."""
    fields = msgspec.structs.asdict(result)
    if "time" in fields:
        fields["time"] = format_time(fields["time"])
    if "examples" in fields:
        fields["examples"] = _shown(fields["examples"])
    return fields
