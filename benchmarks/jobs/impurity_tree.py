from sklearn.datasets import load_breast_cancer

from benchmarks.jobs import Run

_PROTOCOL = "--folds 2 --repeats 5"


def _write_wdbc(_data, work):
    load_breast_cancer(as_frame=True).frame.to_csv(work / "wdbc.csv", index=False)


def _leaves(result):
    return f"{result['details']['leaves']} leaves, of {result['details']['unpruned_leaves']}"


_TABLES = {"wdbc": "{work}/wdbc.csv --target target"}
_TABLES |= {name: f"{{data}}/jobs/keel-{name}.csv --target class" for name in ("sonar", "pima")}
# Each alpha is the one that the paper chose for that table.
RUNS = [
    Run(f"{name} {flags}", f"{_TABLES[name]} {flags} {_PROTOCOL}", _write_wdbc, _leaves)
    for name, alpha in (("wdbc", 12), ("sonar", 42), ("pima", 14))
    for flags in ("", f"--alpha {alpha} --no-prune")
]
