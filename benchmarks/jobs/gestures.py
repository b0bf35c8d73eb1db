"""No real orientation data is at hand, so the last run has a simulated arm point a phone along the pen strokes."""

import numpy as np
import pandas as pd

from benchmarks.jobs import Run
from rig.planted_gestures import point_along

_STROKES = "jobs/unistroke-gestures.jsonl.gz"


def _draw_in_the_air(data, work):
    table = pd.read_json(data / _STROKES, lines=True)
    random = np.random.default_rng(0)
    table["points"] = [
        point_along(np.multiply(each, [1, -1]), *random.uniform([0, -180, 20], [360, 180, 60])).round(4).tolist()
        for each in table["points"]
    ]
    table.to_json(work / "air.jsonl", orient="records", lines=True)


_CLASSES = "--target label --person subject"
RUNS = [
    Run("pen strokes", f"{{data}}/{_STROKES} --y-down {_CLASSES}"),
    Run("pen strokes, tuned", f"{{data}}/{_STROKES} --y-down {_CLASSES} --tune"),
    Run("pen strokes, with no classes", f"{{data}}/{_STROKES} --y-down"),
    Run("simulated orientation", f"{{work}}/air.jsonl --orientation {_CLASSES}", _draw_in_the_air),
]
