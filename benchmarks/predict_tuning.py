"""What tuning gains and costs: a scaler and a linear model against a fixed grid, and AMRules against its defaults.

python -m benchmarks.predict_tuning DATA_DIR
"""

import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

from river import linear_model, optim, preprocessing, rules

from benchmarks.predict_streams import BIKES, ELEC2, SGEMM, Rows, Stream, error_of, run_river
from rig.harness import evaluate
from tailrace.learners.tuning import Log, SelfTuningClassifier, SelfTuningRegressor

RATES = {False: (0.0001, 0.001, 0.003, 0.01, 0.03), True: (0.001, 0.01, 0.1, 0.5, 2.0)}
INTERCEPT_RATES = (0.01, 0.1, 0.4)
TURN = 500
"""The two models take turns of this many events, so that other work on the machine slows both alike."""


def cost(plain: Any, tuned: Any, rows: Rows, classify: bool) -> float:
    seconds = [
        [run_river(model, rows[start : start + TURN], classify)[1] for model in (plain, tuned)]
        for start in range(0, len(rows) - 1, TURN)
    ]
    return sum(second for _, second in seconds) / sum(first for first, _ in seconds)


def compare_linear(stream: Stream, data: Path, folder: Path) -> None:
    classify, rows = stream.classify, stream.rows(data)
    kind = linear_model.LogisticRegression if classify else linear_model.LinearRegression

    def linear(rate: float = 0.01, intercept_rate: float = 0.01) -> Any:
        return preprocessing.StandardScaler() | kind(optim.SGD(rate), intercept_lr=intercept_rate)

    grid = {
        point: run_river(linear(*point), rows, classify)[0]
        for point in itertools.product(RATES[classify], INTERCEPT_RATES)
    }
    best = min(error for error in grid.values() if error == error)
    # The search gets the grid's own bounds.
    bounds = {f"{kind.__name__}.optimizer.lr": RATES[classify], f"{kind.__name__}.intercept_lr": INTERCEPT_RATES}
    tune = {path: {"low": values[0], "high": values[-1], "log": True} for path, values in bounds.items()}
    model = ["preprocessing.StandardScaler", f"linear_model.{kind.__name__}"]
    tuned = error_of(evaluate(stream.pipeline | {"model": model, "tune": tune}, stream.write(data, folder)))
    wrapper = SelfTuningClassifier if classify else SelfTuningRegressor
    ranges = {path: Log(values[0], values[-1]) for path, values in sorted(bounds.items())}
    print(
        f"{stream.name:<14}River's defaults {grid[0.01, 0.01]:<10.4g}best of grid {best:<8.4g}tuned {tuned:<8.4g}"
        f"({tuned / best - 1:+.1%})   cost {cost(linear(), wrapper(linear(), ranges), rows, classify):.1f} x",
        flush=True,
    )


def compare_rules(data: Path) -> None:
    rows = SGEMM.rows(data)
    ranges = {"AMRules.delta": Log(1e-9, 0.1), "AMRules.pred_model.optimizer.lr": Log(1e-5, 0.1)}
    plain = preprocessing.StandardScaler() | rules.AMRules()
    (tuned, tuned_seconds), (default, seconds) = (
        run_river(model, rows, False) for model in (SelfTuningRegressor(plain, ranges), plain)
    )
    ratio = tuned_seconds / seconds
    print(f"AMRules, {len(rows):,} rows of SGEMM: default {default:.4g}, tuned {tuned:.4g}   cost {ratio:.1f} x")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for stream in (BIKES, SGEMM, ELEC2):
            compare_linear(stream, data, Path(folder))
    compare_rules(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
