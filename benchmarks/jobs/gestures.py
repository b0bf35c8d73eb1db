"""No real orientation data is at hand, so the last run has a simulated arm point a phone along the pen strokes."""

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from benchmarks.jobs import Run

_STROKES = "jobs/unistroke-gestures.jsonl.gz"


def point_along(stroke, bearing, roll, degrees=40):
    """Give the rotation vectors of a phone that points at each place of a stroke (y up) that spans `degrees`."""
    stroke = np.asarray(stroke, float)
    right, up = ((stroke - stroke.mean(axis=0)) * degrees / np.ptp(stroke, axis=0).max()).T
    angles = np.column_stack([bearing - right, up, np.full(len(up), 90.0 - roll)])
    return Rotation.from_euler("ZXY", angles, degrees=True).as_quat(canonical=True)[:, :3]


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
