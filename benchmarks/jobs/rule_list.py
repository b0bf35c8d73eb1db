from benchmarks.jobs import Run


def _lengths(result):
    details, rules = result["details"], len(result["tables"]["rules"]) - 1
    exact = f" (greedy {details['bits_greedy']:.0f}, proved {details['proved_shortest']})" * result["options"]["exact"]
    return f"{details['bits_with_no_rule']:.0f} bits with no rule, {details['bits']:.0f} with {rules}{exact}"


RUNS = [
    Run(
        name,
        f"{{data}}/jobs/cp4im-{name}.csv.gz --target class --min-support {support} --no-negations --folds 10",
        describe=_lengths,
    )
    for name, support in (("mushroom", 0.2), ("kr-vs-kp", 0.1), ("soybean", 0.1), ("primary-tumor", 0.1))
] + [
    Run(
        "mushroom, exact",
        "{data}/jobs/cp4im-mushroom.csv.gz --target class --min-support 0.2 --no-negations --exact",
        describe=_lengths,
    ),
    Run("Elec2", "{data}/elec2.csv.gz --target class", describe=_lengths),
]
