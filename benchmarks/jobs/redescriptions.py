import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from benchmarks.jobs import Run

SHARES = (0.2, 0.1, 0.05)
WDBC = "{work}/wdbc.csv --view 'mean=mean *' --view 'error=* error' --view 'worst=worst *'"
BIKES = (
    "{data}/bike-sharing-hourly.csv.gz --view calendar=season,mnth,hr,weekday,workingday"
    " --view weather=weathersit,temp,hum,windspeed --view rentals=casual,registered"
)


def _plant(rows, views, seed):
    """Each group fills a corner of two of a view's ten columns. Each view errs on a tenth as many rows as it has."""
    random = np.random.default_rng(seed)
    groups = [random.random(rows) < share for share in SHARES]
    table = {}
    for view in views:
        values = random.random((rows, 10))
        for number, (share, group) in enumerate(zip(SHARES, groups, strict=True)):
            inside, pair = group ^ (random.random(rows) < share / 10), values[:, 2 * number : 2 * number + 2]
            while (wrong := ((pair[:, 0] > 1 - share**0.5) & (pair[:, 1] < share**0.5)) != inside).any():
                pair[wrong] = random.random((wrong.sum(), 2))
        table |= {f"{view}{column}": values[:, column] for column in range(10)}
    return pd.DataFrame(table)


def _found(result):
    return ", ".join(f"{row['search']} finds {row['found']}" for row in result["tables"]["searches"])


def _planted(rows, views, seed):
    def describe(result):
        """A group is recovered if every view's rule tests both of its columns, in the right direction."""
        found = result["tables"]["redescriptions"]
        recovered = sum(
            any(
                all(
                    f"{view}{2 * at} >" in (rule := row[f"rule in {view}"]) and f"{view}{2 * at + 1} <=" in rule
                    for view in views
                )
                for row in found
            )
            for at in range(len(SHARES))
        )
        return f"{recovered} of {len(SHARES)} recovered; {_found(result)}"

    flags = " ".join(f"--view {view}={view}*" for view in views)
    return Run(
        f"{rows:,} planted rows, {len(views)} views, seed {seed}",
        f"{{work}}/planted.csv {flags} --seed {seed}",
        lambda data, work: _plant(rows, views, seed).to_csv(work / "planted.csv", index=False),
        describe,
    )


def _wdbc(data, work):
    load_breast_cancer(as_frame=True).frame.to_csv(work / "wdbc.csv", index=False)


RUNS = [
    *(_planted(1000, "abc", seed) for seed in range(5)),
    _planted(1000, "abcde", 0),
    _planted(10_000, "abc", 0),
    *(Run(f"wdbc --seed {seed}", f"{WDBC} --seed {seed}", _wdbc, _found) for seed in range(5)),
    Run("bike sharing", BIKES, describe=lambda result: f"{_found(result)}\n{result['summary']}"),
]
