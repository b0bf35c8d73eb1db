from benchmarks.jobs import Run


def _rules(result):
    rows = [row for row in result["tables"]["subgroups"] if " and " not in row["rule"]]
    return "; ".join(
        f"{row['rule']}: {row['pairs']} pairs, {row['mean_weight']:.1f} s, z {row['z']:.1f}" for row in rows
    )


_SCHOOL = "{data}/jobs/school-contacts.csv.gz --nodes {data}/jobs/school-people.csv --source i --target j"
RUNS = [
    Run(label, f"{_SCHOOL} --weight duration {flags}", describe=_rules)
    for label, flags in (("primary school", ""), ("the paper's null model", "--paper"))
]
