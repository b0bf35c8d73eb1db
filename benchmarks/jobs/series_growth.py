"""python -m benchmarks.jobs.series_growth: CPU time and peak memory at one and ten times a generated input."""

import numpy as np

from benchmarks.jobs.text_graph_growth import RANDOM, measure
from tailrace.offline.cobras import CobrasTS
from tailrace.offline.ordinal_patterns import OrdinalPatterns


def _fit(model, *shape):
    classes = np.arange(shape[0]) % 3
    waves = np.sin(np.outer(classes + 1, np.linspace(0, 6, shape[-1])))
    X = RANDOM.normal(size=shape) + waves.reshape(shape[0], *[1] * (len(shape) - 2), -1)
    return lambda: model.set_params(random_state=0).fit(X, classes)


CASES = {
    "dtw, 150 series": lambda times: _fit(CobrasTS(), 150 * times, 128),
    "k-shape, 900 series": lambda times: _fit(CobrasTS(distance="k-shape"), 900 * times, 128),
    "k-shape, 128 values each": lambda times: _fit(CobrasTS(distance="k-shape"), 300, 128 * times),
    "ordinal patterns, 400 samples": lambda times: _fit(OrdinalPatterns(), 400 * times, 6, 100),
    "ordinal patterns, 100 steps each": lambda times: _fit(OrdinalPatterns(), 400, 6, 100 * times),
}

if __name__ == "__main__":
    for name, make in CASES.items():
        print(f"{name}: {measure(make(1))}; at ten times, {measure(make(10))}", flush=True)
