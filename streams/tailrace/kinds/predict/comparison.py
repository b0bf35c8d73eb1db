"""The answer to `GET /models`."""

from collections.abc import Mapping
from typing import Any

from tailrace.kinds.predict.answers import Comparison, Coverage, Standing, Tenth
from tailrace.kinds.predict.explanations import importance
from tailrace.kinds.predict.lineup import Lineup
from tailrace.kinds.predict.scoreboard import LAST, TYPICAL
from tailrace.kinds.predict.scores import Scores
from tailrace.kinds.predict.settings import LAST_VALUE, MAJORITY, MEAN
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.sdk.outputs import Mean

EXPLAINED = 200


def compare(lineup: Lineup, scores: Scores, classes: Classes | None, with_importance: bool) -> Comparison:
    standings = [
        Standing(
            name=name,
            role="live" if name == lineup.live else "challenger",
            description=contender.predictor.description + f", frozen after {contender.age:,} labels" * contender.frozen,
            restarts=contender.restarts,
            problem=contender.problem,
            threshold=contender.decider.threshold,
            **_scores(scores, contender.column),
        )
        for name, contender in lineup.contenders.items()
    ]
    typical = (MAJORITY, "the most frequent class") if classes else (MEAN, "the mean of all labels")
    for column, (name, description) in ((LAST, (LAST_VALUE, "the latest label")), (TYPICAL, typical)):
        standings.append(Standing(name=name, role="baseline", description=description, **_scores(scores, column)))
    answer = Comparison(live=lineup.live, models=standings, promotions=lineup.promotions)
    values = classes.values if classes else []
    if (positive := scores.positive) is not None and positive < len(values):
        answer.positive = values[positive]
    answer.calibration = [Tenth(labels=n, predicted=said, observed=seen) for n, said, seen in scores.reliability()]
    if coverage := scores.coverage():
        wanted, found = coverage
        answer.intervals = Coverage(wanted=wanted, labels=int(found.weight), observed=found.value)
    if with_importance:
        samples = [sample for sample, _ in lineup.latest(EXPLAINED)]
        answer.importance = importance(lineup.contenders[lineup.live].predictor, samples, len(values))
    return answer


def _scores(scores: Scores, column: int) -> dict[str, Any]:
    return {
        "scored": scores.board.scored(column),
        "metrics": _values(scores.of(column)),
        "published": _values(scores.board.metrics(column, published=True)),
        "window_metrics": _values(scores.of(column, window=True)),
    }


def _values(means: Mapping[str, Mean]) -> dict[str, float | None]:
    return {name: mean.value for name, mean in means.items()}
