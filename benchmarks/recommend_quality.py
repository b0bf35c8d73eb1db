"""Hit rates of `blend` with its defaults, through `tailrace evaluate`, on each stream and on two shuffles of it.

python -m benchmarks.recommend_quality DATA_DIR
"""

import random
import sys
import tempfile
from operator import itemgetter
from pathlib import Path

from benchmarks.recommend_data import REPEATS, Events, read_events, write_events
from rig.harness import evaluate

COLUMNS = (
    *("visit_hit_rate@20", "popular_visit_hit_rate@20", "own_visit_hit_rate@20"),
    *("hit_rate@1", "hit_rate@10", "hit_rate@20", "popular_hit_rate@20"),
)


def with_ties_shuffled(events: Events) -> Events:
    """The order of rows that share a time is the file's doing, and no user's."""
    return sorted(random.Random(0).sample(events, len(events)), key=itemgetter(2))


def with_items_shuffled(events: Events) -> Events:
    """Only popularity is left to learn, so a lead over it would be a leak."""
    users, items, times = zip(*events, strict=True)
    return list(zip(users, random.Random(0).sample(items, len(items)), times, strict=True))


def main(folder: Path) -> None:
    print(" " * 44 + "  ".join(COLUMNS))
    with tempfile.TemporaryDirectory() as scratch:
        for order, arrange in {
            "as given": list,
            "ties shuffled": with_ties_shuffled,
            "items shuffled": with_items_shuffled,
        }.items():
            for stream, repeats in REPEATS.items():
                file = write_events(Path(scratch, "events.csv"), arrange(read_events(folder, stream)))
                metrics = evaluate({"kind": "recommend", "repeats": repeats, "publish": False}, file)["metrics"]
                figures = "".join(f"{metrics[column]:>{len(column) + 2}.4f}" for column in COLUMNS)
                print(f"{f'{stream}, {order}':<42}{figures}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
