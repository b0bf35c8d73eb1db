"""python -m benchmarks.jobs.process_effects counts how often process-causes' intervals hold a planted effect."""

import numpy as np

from rig.planted_process import RESPONSES, respond
from tailrace.offline.causes.effects import estimate_effect

_SAMPLES, _ROWS = 20, 1000

if __name__ == "__main__":
    for number, (name, response) in enumerate(RESPONSES.items(), 1):
        held, errors = [], []
        for seed in range(100 * number, 100 * number + _SAMPLES):
            changes = estimate_effect(respond(response, seed, _ROWS), "x", "y", ["a"], ["a"]).changes
            truth = response(changes["to"]) - response(changes["from"])
            held.extend(truth.between(changes["low"], changes["high"]))
            errors.extend(abs(truth - changes["effect"]))
        print(f"{name}: {np.mean(held):.0%} held, mean error {np.mean(errors):.2f}", flush=True)
