"""Hit rates of `blend` with its defaults, through `tailrace evaluate`, and the same with the item column shuffled.

python -m benchmarks.recommend_quality DATA_DIR
"""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import evaluate
from benchmarks.recommend_data import REPEATS, path_of, read_events, write_events

COLUMNS = ("hit_rate@1", "hit_rate@10", "hit_rate@20", "popular_hit_rate@20")


def report(name: str, file: Path, repeats: bool) -> None:
    metrics = evaluate({"kind": "recommend", "repeats": repeats, "publish": False}, file)["metrics"]
    print(f"{name:<32}" + "".join(f"{metrics[column]:>{len(column) + 2}.4f}" for column in COLUMNS), flush=True)


def main(folder: Path) -> None:
    print(" " * 34 + "  ".join(COLUMNS))
    for stream, repeats in REPEATS.items():
        report(stream, path_of(folder, stream), repeats)
    with tempfile.TemporaryDirectory() as scratch:
        for stream, repeats in REPEATS.items():
            users, items = zip(*read_events(folder, stream), strict=True)
            shuffled = zip(users, random.Random(0).sample(items, len(items)), strict=True)
            report(f"{stream}, shuffled", write_events(Path(scratch, "shuffled.csv"), shuffled), repeats)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
