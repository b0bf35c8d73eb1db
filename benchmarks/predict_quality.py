"""The default model's error, through `tailrace evaluate`, beside the last value and River's usual models.

python -m benchmarks.predict_quality DATA_DIR
"""

import itertools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from river import datasets, forest, linear_model, preprocessing, tree

from benchmarks.predict_streams import BIKES, ELEC2, NOAA, SGEMM, Rows, error_of, run_river, score
from rig.harness import evaluate

IN_RIVER = "TrumpApproval ChickWeights AirlinePassengers WaterFlow Phishing Bananas ImageSegments Shuttle"
LONGEST_FOR_A_FOREST = 6000
"""River's forests would take most of the time on longer streams."""


def baselines(rows: Rows, classify: bool) -> list[float | None]:
    if classify:
        binary = len({y for _, y in rows}) == 2
        linear = linear_model.LogisticRegression() if binary else linear_model.SoftmaxRegression()
        trees = [tree.HoeffdingTreeClassifier(), forest.ARFClassifier(seed=0)]
    else:
        linear = linear_model.LinearRegression()
        trees = [
            preprocessing.StandardScaler() | one for one in (tree.HoeffdingTreeRegressor(), forest.ARFRegressor(seed=0))
        ]
    models: list[Any] = [preprocessing.StandardScaler() | linear, *trees]
    if len(rows) > LONGEST_FOR_A_FOREST:
        models[-1] = None
    last_value = score(itertools.pairwise(y for _, y in rows), classify)
    return [last_value, *(None if model is None else run_river(model, rows, classify)[0] for model in models)]


def show(name: str, pipeline: dict[str, Any], file: Path, rows: Rows) -> None:
    classify = pipeline["task"] == "classification"
    figures = [error_of(evaluate(pipeline, file)), *baselines(rows, classify)]
    cells = "".join(f"{'-' if figure is None else format(figure, '.4g'):>12}" for figure in figures)
    print(f"{name:<20}{len(rows):>8,}{'error rate' if classify else 'RMSE':>12}{cells}", flush=True)


def main(data: Path) -> None:
    print(
        f"{'':<20}{'events':>8}{'':>12}"
        + "".join(f"{name:>12}" for name in ("default", "last value", "linear", "tree", "forest"))
    )
    with tempfile.TemporaryDirectory() as folder:
        for stream in (BIKES, SGEMM, ELEC2, NOAA):
            show(stream.name, stream.pipeline, stream.write(data, Path(folder)), stream.rows(data))
        for name in IN_RIVER.split():
            dataset = getattr(datasets, name)()
            # Dates are left out, since River's models cannot take them.
            rows = [({k: v for k, v in x.items() if isinstance(v, int | float)}, y) for x, y in dataset]
            file = Path(folder, f"{name}.jsonl")
            file.write_text("".join(json.dumps({f"x_{k}": v for k, v in x.items()} | {"y": y}) + "\n" for x, y in rows))
            task = "regression" if dataset.task == datasets.base.REG else "classification"
            show(name, {"kind": "predict", "task": task, "target": "y"}, file, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
