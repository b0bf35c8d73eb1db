from benchmarks.jobs import Run


def _best(result):
    best = result["tables"]["segments"][0]
    return f"{result['summary'].splitlines()[0]} Quality {best['quality']:.4f}, order {best['order']}"


def _known(segment, rows):
    """Fail unless the best segment is exactly the one that the paper reports."""

    def describe(result):
        best = result["tables"]["segments"][0]
        assert best["segment"].startswith(segment), best
        assert best["rows"] == rows, best
        return _best(result)

    return describe


def _kebi(name, flags, describe):
    return Run(f"{name} {flags}", f"{{data}}/jobs/kebi-{name}.csv.gz --ranks L* {flags}", describe=describe)


RUNS = [
    _kebi("cpu-small", "--measure pairwise --depth 1", _known("A6 >= 0.12", 2221)),
    _kebi("wisconsin", "--depth 1", _known("A5 <= -0.52", 73)),
    _kebi("elevators", "--depth 1", _known("A6 >= 0.436", 7048)),
    _kebi("cpu-small", "--measure labelwise", _best),
    Run("algae", "{data}/jobs/algae.csv --scores a? --features season --depth 1", describe=_best),
]
