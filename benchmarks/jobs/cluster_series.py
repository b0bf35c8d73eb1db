from benchmarks.jobs import Run

RUNS = [
    Run(f"{name}, {distance}", f"{{data}}/jobs/ucr-{name.lower()}-test.csv.gz --labels label --distance {distance}")
    for name in ("CBF", "TwoLeadECG", "MoteStrain")
    for distance in ("dtw", "k-shape")
]
