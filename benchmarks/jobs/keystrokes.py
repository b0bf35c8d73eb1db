from benchmarks.jobs import Run

_HOLDS = "{data}/jobs/neuroqwerty-holds.csv.gz --recording sitting --hold hold_s"
_GROUPS = "--subjects {data}/jobs/neuroqwerty-subjects.csv --target parkinsons --cohort cohort --rivals nqi"


def _uncertainty(result):
    own, *others = result["tables"]["comparison"]
    gaps = ", ".join(f"{row['score']} {row['p_against_macd']:.2f}" for row in others)
    return f"95% interval {own['auc_low']:.2f} to {own['auc_high']:.2f}; p of the gap to {gaps}"


RUNS = [
    Run("neuroQWERTY, as stored", f"{_HOLDS} {_GROUPS}", describe=_uncertainty),
    Run("holds under a second", f"{_HOLDS} {_GROUPS} --max-hold 1", describe=_uncertainty),
    Run("the first 200 keystrokes", f"{_HOLDS} {_GROUPS} --max-hold 1 --first 200", describe=_uncertainty),
    Run("with no groups", f"{_HOLDS} --max-hold 1"),
]
