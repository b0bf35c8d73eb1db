from benchmarks.jobs import Run

RUNS = [
    *(Run(name, f"{{data}}/jobs/keel-{name}.csv --target class") for name in ("ecoli3", "abalone9-18", "yeast4")),
    Run("ecoli3, linear", "{data}/jobs/keel-ecoli3.csv --target class --rebalance bbmo1"),
]
