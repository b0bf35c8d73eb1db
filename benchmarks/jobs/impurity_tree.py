from sklearn.datasets import load_breast_cancer

from benchmarks.jobs import Run

_PROTOCOL = "--folds 2 --repeats 5"


def _write_wdbc(_data, work):
    load_breast_cancer(as_frame=True).frame.to_csv(work / "wdbc.csv", index=False)


# Each alpha is the one that the paper chose for that table.
RUNS = [
    Run("wdbc", f"{{work}}/wdbc.csv --target target --alpha 12 {_PROTOCOL}", _write_wdbc),
    *(
        Run(name, f"{{data}}/jobs/keel-{name}.csv --target class --alpha {alpha} {_PROTOCOL}")
        for name, alpha in (("sonar", 42), ("pima", 14))
    ),
    Run("wdbc, alpha tuned", f"{{work}}/wdbc.csv --target target {_PROTOCOL}", _write_wdbc),
]
