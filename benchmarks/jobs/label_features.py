import numpy as np
import pandas as pd

from benchmarks.jobs import Run
from benchmarks.jobs.label_tables import EMOTIONS, SEEDS, generated, yeast


def _copies(result):
    shares = ", ".join(f"{row['ranking']} {row['real above copy']:.4f}" for row in result["tables"]["copies"])
    clear = sum(row["p"] <= 0.05 for row in result["tables"]["features"])
    return f"real above copy: {shares}; {clear} beyond chance"


def _pairs(data, work):
    """Two labels each follow from a pair of features, of which neither tells anything alone. The rest are noise."""
    X = np.random.default_rng(0).random((600, 40))
    high = X > 0.5
    table = pd.DataFrame(X).add_prefix("x").assign(label_a=high[:, 0] ^ high[:, 1], label_b=high[:, 2] ^ high[:, 3])
    table.to_csv(work / "pairs.csv", index=False)


RUNS = [
    *(Run(f"emotions --seed {seed}", f"{EMOTIONS} --seed {seed}", describe=_copies) for seed in SEEDS),
    yeast("", _copies),
    Run("planted pairs", "{work}/pairs.csv --labels label_* --top 4", _pairs, lambda result: result["details"]["top"]),
    generated(600),
    generated(6000),
]
