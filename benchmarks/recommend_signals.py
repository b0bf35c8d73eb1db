"""What each signal adds to `blend`: the hit rate at 20 without it, on the first 50,000 events of three streams.

python -m benchmarks.recommend_signals DATA_DIR
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.recommend_data import REPEATS, places, read_events
from tailrace.learners.recommend import Blend
from tailrace.learners.recommend.blend import SIGNALS

EVENTS = 50_000
STREAMS = ("movielens-1m-fives", "online-retail", "movietweetings-100k")


def main(folder: Path) -> None:
    streams = {stream: read_events(folder, stream)[:EVENTS] for stream in STREAMS}
    print(f"{'':<20}" + "".join(f"{stream:>22}" for stream in streams))
    for left_out in (None, *SIGNALS):
        print(f"{f'without {left_out}' if left_out else 'all signals':<20}", end="")
        for stream, events in streams.items():
            if left_out == "repeats" and not REPEATS[stream]:
                print(f"{'-':>22}", end="")
                continue
            model = Blend(signals=set(SIGNALS) - {left_out}, repeats=REPEATS[stream])
            print(f"{np.mean(places(model, events)[:, 0] < 20):>22.4f}", end="")
        print(flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
