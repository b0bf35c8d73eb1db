from benchmarks.jobs import Run


def _lengths(result):
    details, rules = result["details"], len(result["tables"]["rules"]) - 1
    exact = f" (greedy {details['bits_greedy']:.0f}, proved {details['proved_shortest']})" * result["options"]["exact"]
    return f"{details['bits_with_no_rule']:.0f} bits with no rule, {details['bits']:.0f} with {rules}{exact}"


_TABLES = {
    name: f"{{data}}/jobs/cp4im-{name}.csv.gz --target class --min-support {support} --no-negations"
    for name, support in (("mushroom", 0.2), ("kr-vs-kp", 0.1))
}
_TABLES |= {"pima": "{data}/jobs/keel-pima.csv --target class", "Elec2": "{data}/elec2.csv.gz --target class"}
RUNS = [
    *(
        Run(f"{name} {flags}", f"{table} {flags}", describe=_lengths)
        for name, table in _TABLES.items()
        for flags in ("", "--paper")
    ),
    Run("mushroom --paper --exact", f"{_TABLES['mushroom']} --paper --exact", describe=_lengths),
]
