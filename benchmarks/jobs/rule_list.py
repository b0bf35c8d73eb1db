from benchmarks.jobs import Run


def _lengths(result):
    details, rules = result["details"], len(result["tables"]["rules"]) - 1
    return f"{details['bits_with_no_rule']:.0f} bits with no rule, {details['bits']:.0f} with {rules}"


RUNS = [
    Run(
        name,
        f"{{data}}/jobs/cp4im-{name}.csv.gz --target class --min-support {support} --no-negations --folds 10",
        describe=_lengths,
    )
    for name, support in (("mushroom", 0.2), ("kr-vs-kp", 0.1), ("soybean", 0.1), ("primary-tumor", 0.1))
]
