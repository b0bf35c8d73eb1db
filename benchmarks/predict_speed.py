"""The default model's rate and memory on bike sharing, and what the kind adds to a given River model.

python -m benchmarks.predict_speed DATA_DIR
"""

import sys
import tempfile
import time
from pathlib import Path

from river import linear_model, preprocessing

from benchmarks.predict_streams import BIKES, ELEC2, run_river
from rig.harness import evaluate
from tailrace.kinds.predict import KIND


def overhead(data: Path) -> None:
    rows, steps = ELEC2.rows(data), ["preprocessing.StandardScaler", "linear_model.LogisticRegression"]
    for name, task in (("LogisticRegression", "classification"), ("LinearRegression", "regression")):
        steps[1] = f"linear_model.{name}"
        kind = KIND(KIND.settings_type.model_validate({"task": task, "target": "y", "model": steps}))
        model, bare = kind.build(), preprocessing.StandardScaler() | getattr(linear_model, name)()
        in_kind = in_river = 0.0
        for start in range(0, len(rows) - 1, 1000):
            turn = rows[start : start + 1000]
            in_river += run_river(bare, turn, task == "classification")[1]
            events, began = [x | {"y": int(y)} for x, y in turn], time.process_time()
            for event in events:
                model.learn_one(kind.parse(event, "events"), 0, False)
            in_kind += time.process_time() - began
        each = 1e6 / len(rows)
        print(f"Scaler and {name} on Elec2: {in_river * each:.1f} µs in River, {in_kind * each:.1f} µs in the kind")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        once, ten_times = (BIKES.write(data, Path(folder), times) for times in (1, 10))
        # The first run may have to compile.
        for result in [evaluate(BIKES.pipeline, file) for file in (once, once, ten_times)][1:]:
            rate = result["events"] / result["seconds"]
            print(
                f"Default model, {result['events']:>7,} events: {rate:,.0f} a second, peak {result['peak_mib']:.0f} MiB"
            )
    overhead(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
