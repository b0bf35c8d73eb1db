"""False alerts on steady streams, and the delay after an abrupt change, beside an alarm that rings on a timer.

python -m benchmarks.predict_alerts [STEADY_EVENTS_PER_SEED]

Even seeds are regression and odd ones classification. The first four run the default model, the rest a linear one.
"""

import random
import statistics
import sys
from collections.abc import Iterator
from typing import Any

from tailrace.kinds.predict import KIND
from tailrace.sdk.outputs import Alert

SEEDS, DEFAULT_MODEL_SEEDS, DEADLINE, AFTER = 20, 4, 500, 2000
CHANGES = {"concept": "performance_drift", "mean": "feature_drift", "missing": "feature_drift"}


def events(seed: int, steady: int, change: str | None) -> Iterator[dict[str, Any]]:
    """Normal, skewed, boolean, cyclic and autocorrelated features. A mean moves by one standard deviation."""
    draw, wander = random.Random(f"{seed} {change}"), 0.0
    for index in range(steady + (AFTER if change else 0)):
        now = change if index >= steady else None
        wander = 0.9 * wander + draw.gauss(0, 1)
        a, b = draw.gauss(now == "mean", 1), draw.gauss(0, 1)
        y = (-2 if now == "concept" else 2) * a + b + draw.gauss(0, 1)
        event = {"a": a, "b": b, "skewed": draw.lognormvariate(0, 1), "flag": draw.random() < 0.2}
        event |= {"hour": index % 24, "wander": wander, "y": y > 0 if seed % 2 else y}
        yield event | {"skewed": None} if now == "missing" else event


def alerts(seed: int, steady: int, change: str | None, default_model: bool) -> list[tuple[int, str]]:
    task, linear = ("classification", "LogisticRegression") if seed % 2 else ("regression", "LinearRegression")
    steps = None if default_model else ["preprocessing.StandardScaler", f"linear_model.{linear}"]
    kind = KIND(KIND.settings_type.model_validate({"task": task, "target": "y", "model": steps}))
    model = kind.build()
    return [
        (index, output.type)
        for index, event in enumerate(events(seed, steady, change))
        for output in model.learn_one(kind.parse(event, "events"), 0, False)
        if isinstance(output, Alert)
    ]


def main(steady: int = 50_000) -> None:
    false = [alert for seed in range(SEEDS) for alert in alerts(seed, steady, None, seed < DEFAULT_MODEL_SEEDS)]
    print(f"False alerts: {len(false)} in {SEEDS * steady:,} steady events {[kind for _, kind in false]}", flush=True)
    for default_model in (True, False):
        for change, wanted in CHANGES.items():
            delays = []
            for seed in range(SEEDS):
                at = 2000 + 53 * seed
                found = [index - at for index, kind in alerts(seed, at, change, default_model) if kind == wanted]
                if len(found) == 1 and 0 <= found[0] < DEADLINE:
                    delays.append(found[0] + 1)
            print(
                f"{'default' if default_model else 'linear':<8}{change:<8} once and in time: {len(delays)} of {SEEDS}, "
                f"median delay {statistics.median(delays or [0]):.0f}, longest {max(delays, default=0)}",
                flush=True,
            )
    print(f"A timer that is always in time raises {100_000 // DEADLINE} false alerts in 100,000 events.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
