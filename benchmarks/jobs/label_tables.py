"""The tables with several labels on which `label-chain` and `label-features` are measured."""

import pandas as pd
from river.datasets import Yeast
from sklearn.datasets import make_multilabel_classification

from benchmarks.jobs import Run

EMOTIONS = "{data}/jobs/emotions.csv.gz --labels label_* --ignore split"
SEEDS = range(5)


def yeast(flags, describe):
    def prepare(data, work):
        pd.DataFrame([features | labels for features, labels in Yeast()]).to_csv(work / "yeast.csv", index=False)

    return Run(f"yeast {flags}", f"{{work}}/yeast.csv --labels Class* {flags}", prepare, describe)


def generated(rows):
    """As wide as emotions, for timing."""

    def prepare(data, work):
        X, y = make_multilabel_classification(rows, 72, n_classes=6, length=500, random_state=0)
        table = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(y).add_prefix("label_"))
        table.to_csv(work / "table.csv", index=False)

    return Run(f"{rows:,} generated rows", "{work}/table.csv --labels label_*", prepare)
