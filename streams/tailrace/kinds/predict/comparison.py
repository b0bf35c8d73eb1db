"""The answer to `GET /models`."""

from collections.abc import Mapping
from typing import Any

from tailrace.kinds.predict.answers import Comparison, Standing
from tailrace.kinds.predict.lineup import Lineup
from tailrace.kinds.predict.scoreboard import LAST, TYPICAL, Scoreboard
from tailrace.kinds.predict.settings import LAST_VALUE, MAJORITY, MEAN
from tailrace.sdk.outputs import Mean


def compare(lineup: Lineup, classify: bool) -> Comparison:
    standings = [
        Standing(
            name=name,
            role="live" if name == lineup.live else "challenger",
            description=contender.predictor.description,
            restarts=contender.restarts,
            problem=contender.problem,
            **_scores(lineup.scoreboard, contender.column),
        )
        for name, contender in lineup.contenders.items()
    ]
    typical = (MAJORITY, "the most frequent class") if classify else (MEAN, "the mean of all labels")
    for column, (name, description) in ((LAST, (LAST_VALUE, "the latest label")), (TYPICAL, typical)):
        standings.append(
            Standing(name=name, role="baseline", description=description, **_scores(lineup.scoreboard, column))
        )
    return Comparison(live=lineup.live, models=standings, promotions=lineup.promotions)


def _scores(scoreboard: Scoreboard, column: int) -> dict[str, Any]:
    metrics = scoreboard.metrics(column)
    return {
        "scored": int(next(iter(metrics.values())).weight),
        "metrics": _values(metrics),
        "published": _values(scoreboard.metrics(column, published=True)),
        "window_metrics": _values(scoreboard.window_metrics(column)),
    }


def _values(means: Mapping[str, Mean]) -> dict[str, float | None]:
    return {name: mean.value for name, mean in means.items()}
