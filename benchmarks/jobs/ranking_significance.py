from benchmarks.jobs import Run


def _tests(result):
    learners = [f"{row['learner']} {row['tau']:.3f} (p {row['p']:.3f})" for row in result["tables"]["learners"]]
    return f"{', '.join(learners)}. {result['summary'].splitlines()[1]}"


RUNS = [
    Run(name, f"{{data}}/jobs/kebi-{name}.csv.gz --ranks L*", describe=_tests)
    for name in ("iris", "bodyfat", "wisconsin")
]
