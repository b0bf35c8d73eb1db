"""Learns cases in one new process, and continues them from a snapshot in another."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tailrace.sdk.testing.case import Case
from tailrace.sdk.testing.comparison import outcome_of
from tailrace.sdk.testing.feed import Feed

_WAYS = ("unbroken", "restored")


def continue_elsewhere(cases: Sequence[Case]) -> dict[Case, list[dict[str, Any]]]:
    """Give each case's outcome without a break, and after one. Two processes serve all, since one takes seconds.

    The first compiles its kernels and the second loads them, as a node does at its first start and at its next.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases").write_bytes(pickle.dumps([(case.settings, case.streams()) for case in cases]))
        env = os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "NUMBA_CACHE_DIR": f"{folder}/kernels"}
        for way in _WAYS:
            command = f"import sys, {__name__} as module; module._learn(*sys.argv[1:])"
            subprocess.run([sys.executable, "-c", command, way, folder], env=env, check=True)
        return {
            case: [pickle.loads(Path(folder, f"{number}.{way}").read_bytes()) for way in _WAYS]
            for number, case in enumerate(cases)
        }


def _learn(way: str, folder: str) -> None:
    for number, (settings, events) in enumerate(pickle.loads(Path(folder, "cases").read_bytes())):
        feed, snapshot, cut = Feed(settings), Path(folder, f"{number}.snapshot"), len(events) * 4 // 9
        if way == "unbroken":
            feed.send(*events[:cut])
            snapshot.write_bytes(feed.snapshot())
            feed.predictions.clear()
            feed.alerts.clear()
        else:
            feed.restore(snapshot.read_bytes())
        feed.send(*events[cut:])
        Path(folder, f"{number}.{way}").write_bytes(pickle.dumps(outcome_of(feed)))
