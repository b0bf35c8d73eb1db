"""What a window costs for each event, and the memory that a million keys take, snapshot included.

python -m benchmarks.predict_windows
"""

import random
import resource
import tempfile
import time
from typing import cast, get_args

from tailrace.core.state import digest
from tailrace.kinds.predict.derived import Derived
from tailrace.kinds.predict.feature_settings import FeatureSettings, Stat
from tailrace.runtime.storage import snapshot_format

HOUR, EVENTS, WINDOWS = 3_600_000, 25_000, 4


def build(count: int, stats: list[str] | None = None) -> Derived:
    windows = [{"of": f"v{index}", "by": "key", "over": "1h", "stats": stats} for index in range(count)]
    return Derived(FeatureSettings.model_validate({"windows": windows}), "y")


def microseconds(keys: int, entries: int, stats: list[str] | None) -> float:
    """Time `features` and `observe` once each key's window holds about so many entries."""
    rng, derived, gap = random.Random(0), build(WINDOWS, stats), HOUR / (keys * entries)
    filling = 2 * keys * entries
    contexts = [
        {"key": f"key-{rng.randrange(keys)}"} | {f"v{index}": rng.random() for index in range(WINDOWS)}
        for _ in range(EVENTS)
    ]
    for index in range(filling):
        derived.observe(contexts[index % EVENTS], int(index * gap))
    began = time.process_time()
    for index, context in enumerate(contexts, filling):
        derived.features({}, context, int(index * gap), False)
        derived.observe(context, int(index * gap))
    return (time.process_time() - began) * 1e6 / EVENTS / WINDOWS


def report(stage: str) -> None:
    print(f"{stage}: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB", flush=True)


def memory() -> None:
    """Reach both default caps: a million keys, of ten entries each."""
    derived = build(1)
    report("Empty")
    for turn in range(10):
        for key in range(1_000_000):
            derived.observe({"key": 10**9 + key, "v0": 1.5}, turn)
        if turn in (0, 9):
            report(str(derived.sizes()))
    with tempfile.TemporaryFile() as file:
        began = time.process_time()
        snapshot_format.write(file, cast(snapshot_format.Header, None), state := derived.state())
        written = digest(state)
        report(f"Wrote {file.tell() / 2**20:.0f} MiB in {time.process_time() - began:.1f} s")
        del state, derived
        derived, began = build(1), time.process_time()
        derived.restore(snapshot_format.read_state(file))
        report(f"Restored in {time.process_time() - began:.1f} s")
    assert digest(derived.state()) == written


def speed() -> None:
    for keys, entries in ((1000, 5), (20, 100), (1, 5000)):
        usual, every = (microseconds(keys, entries, stats) for stats in (None, list(get_args(Stat))))
        print(f"{entries:>5} entries in the window: {usual:.1f} µs for mean and count, {every:.1f} µs for all nine")


if __name__ == "__main__":
    speed()
    memory()
