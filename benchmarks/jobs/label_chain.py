from benchmarks.jobs import Run
from benchmarks.jobs.label_tables import EMOTIONS, SEEDS, generated, yeast


def _exact(result):
    scores = ", ".join(f"{row['method']} {row['exact matches']:.4f}" for row in result["tables"]["methods"])
    return f"exact matches: {scores}; cut {result['details']['cut']}"


RUNS = [
    *(
        Run(f"emotions --seed {seed} {flags}", f"{EMOTIONS} --seed {seed} {flags}", describe=_exact)
        for flags in ("", "--cut 0.5")
        for seed in SEEDS
    ),
    yeast("", _exact),
    yeast("--measure subset", _exact),
    generated(600),
    generated(6000),
]
