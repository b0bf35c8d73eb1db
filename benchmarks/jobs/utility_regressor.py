from benchmarks.jobs import Run


def _rare(expected):
    """Fail unless the count of rare rows is that of the paper's Table 1."""

    def describe(result):
        assert result["details"]["rare_rows"] == expected, result["details"]
        return f"{expected} rare rows. {result['summary']}"

    return describe


RUNS = [
    Run("abalone", "{data}/jobs/abalone.csv.gz --target Rings --miss-weight 0.8", describe=_rare(679)),
    Run("algae a1", "{data}/jobs/algae.csv --target a1 --ignore a? --miss-weight 0.8", describe=_rare(28)),
    Run("servo", "{data}/jobs/servo.csv --target rise_time --miss-weight 0.8", describe=_rare(34)),
]
