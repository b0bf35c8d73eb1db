from benchmarks.jobs import Run

_COLUMNS = "--bag bag --target class --folds 10"

RUNS = [
    Run("musk1", f"{{data}}/jobs/bags-musk1.csv.gz {_COLUMNS}"),
    Run("musk1, by means", f"{{data}}/jobs/bags-musk1.csv.gz {_COLUMNS} --pooling mean"),
    Run("elephant", f"{{data}}/jobs/bags-elephant.csv.gz {_COLUMNS}"),
]
