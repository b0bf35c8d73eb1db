from benchmarks.jobs import Run

RUNS = [
    Run(
        f"mice, {trait}",
        f"{{data}}/jobs/mice-markers.csv.gz --target {trait} --features chr* --separator __ --together cage",
        describe=lambda result: result["summary"].replace("\n", " "),
    )
    for trait in ("hdl", "alp")
]
