"""The word tracker as a pipeline's model."""

from collections.abc import Mapping, Sequence

from tailrace.core.state import State
from tailrace.kinds.words.api import Changes, ChangesParams, Neighbours, NeighboursParams, Series, SeriesParams
from tailrace.kinds.words.events import Document
from tailrace.kinds.words.settings import WordsSettings
from tailrace.learners.words import Change, Report, WordTracker, tokenize
from tailrace.sdk.model import Model
from tailrace.sdk.outputs import Alert, Output, Prediction

_CONTEXTS_IN_A_MESSAGE = 4


class WordsModel(Model[WordsSettings, Document]):
    def __init__(self, settings: WordsSettings) -> None:
        super().__init__(settings)
        self._tracker = WordTracker(**settings.model_dump(exclude={"text"}))

    def configure(self, settings: WordsSettings) -> None:
        super().configure(settings)
        for name in settings.changeable - {"text"}:
            setattr(self._tracker, name, getattr(settings, name))

    def learn_one(self, event: Document, time: int, quiet: bool) -> Sequence[Output]:
        reports = self._tracker.learn_one(event.text, time)
        return self._outputs(reports) if reports and not quiet else ()

    def finish(self) -> Sequence[Output]:
        return self._outputs(self._tracker.finish())

    def _outputs(self, reports: list[Report]) -> list[Output]:
        outputs: list[Output] = []
        for report in reports:
            ranking = [{"word": change.word, "score": change.score, "count": change.count} for change in report.changes]
            outputs.append(Prediction({"period": report.period, "changes": ranking}, key=report.period))
            outputs += [self._alert(report.period, change) for change in report.changes if change.alert]
        return outputs

    def _alert(self, period: str, change: Change) -> Alert:
        if self.settings.detector == "calibrated":
            message = f'"{change.word}" is used in a new way in {period} (effect {change.effect:.2f}'
        else:
            moved = f'{self.settings.series} series of "{change.word}" moved in {period}'
            message = f"The {moved} (by {change.effect:.2f}"
        message += f", {change.count} uses)"
        for trend, contexts in (("more", change.gained), ("less", change.lost)):
            if contexts:
                message += f"; {trend} often near {', '.join(contexts[:_CONTEXTS_IN_A_MESSAGE])}"
        details = {name: getattr(change, name) for name in ("effect", "score", "count", "gained", "lost", "example")}
        return Alert(
            "semantic_change", change.word, f"{message}.", change.before, change.after, {"period": period, **details}
        )

    def changes(self, params: ChangesParams) -> Changes:
        report = self._tracker.changes(params.period)
        answer = {
            "period": report.period,
            "provisional": report.provisional,
            "documents": report.documents,
            "tested": report.tested,
            "changes": report.changes[: params.n],
            "periods": self._tracker.periods(),
        }
        return Changes.model_validate(answer, from_attributes=True)

    def neighbours(self, params: NeighboursParams) -> Neighbours:
        neighbourhood = self._tracker.neighbours(params.word, params.period, params.n)
        return Neighbours.model_validate(neighbourhood, from_attributes=True)

    def series(self, params: SeriesParams) -> Series:
        points = self._tracker.points(params.word)
        return Series.model_validate({"word": tokenize(params.word)[0], "series": points}, from_attributes=True)

    def state(self) -> State:
        return self._tracker.state()

    def restore(self, state: State) -> None:
        self._tracker.restore(state)

    def sizes(self) -> Mapping[str, int]:
        return self._tracker.sizes()

    def counts(self) -> Mapping[str, int]:
        return self._tracker.counts()
