import pandas as pd

from benchmarks.jobs import Run


def _write_iris_log(data, work):
    """Each flower is a state, and its three labels are the actions."""
    table = pd.read_csv(data / "jobs" / "kebi-iris.csv.gz").reset_index(names="flower")
    table.melt(["flower", "A1", "A2", "A3", "A4"], var_name="label", value_name="place").to_csv(
        work / "log.csv", index=False
    )


def _rounds(result):
    return result["summary"]


RUNS = [
    Run("pendulum", "simulator:pendulum", describe=_rounds),
    Run("therapy", "simulator:therapy", describe=_rounds),
    Run("iris", "{work}/log.csv --comparison flower --action label --outcome place --lower-is-better", _write_iris_log),
]
