"""Score River's Shuttle data, each event before it is learned, beside the largest z-score. It needs scikit-learn.

python examples/anomaly/shuttle.py [DETECTOR [SCALER]]
"""

import sys

from river import datasets, preprocessing
from sklearn.metrics import roc_auc_score

from tailrace.sdk.testing import Feed


def main(chosen: list[str]) -> None:
    events, labels = zip(*datasets.Shuttle(), strict=True)
    feed = Feed({"kind": "anomaly", **dict(zip(("detector", "scaler"), chosen, strict=False))})
    scores = [each["score"] for each in feed.send(*events)]
    scaler, largest = preprocessing.StandardScaler(), []
    for event in events:
        largest.append(max(map(abs, scaler.transform_one(event).values())))
        scaler.learn_one(event)
    print(f"{len(events):,} events, {sum(labels):,} of them anomalies")
    print(f"AUC {roc_auc_score(labels, scores):.4f}; of the largest z-score {roc_auc_score(labels, largest):.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
