"""python -m benchmarks.jobs DATA_DIR [JOB ...] [--keep DIR]"""

import argparse
import importlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.jobs import Run
from rig.harness import TAILRACE
from tailrace.jobs.registry import JOBS
from tailrace.jobs.report import show


def measure(job: str, run: Run, data: Path, work: Path) -> bool:
    work.mkdir(parents=True, exist_ok=True)
    if run.prepare:
        run.prepare(data, work)
    arguments = [each.format(data=data, work=work) for each in shlex.split(run.arguments)]
    command = [*TAILRACE, "job", job, *arguments, "--out", str(work / "out"), "--json"]
    began, cpu = time.perf_counter(), _children_cpu()
    done = subprocess.run(command, cwd=work, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    print(f"{job}, {run.label}: {time.perf_counter() - began:.1f} s ({_children_cpu() - cpu:.1f} s of CPU)")
    if done.returncode:
        print(f"  failed: {done.stderr}")
        return False
    result = json.loads(done.stdout)
    scores = ", ".join(f"{name} {show(value)}" for name, value in result["headline"]["scores"].items())
    print(f"  {result['headline']['metric']}: {scores}")
    print(f"  best: {', '.join(result['leaders'])}", flush=True)
    if run.describe:
        print(f"  {run.describe(result)}", flush=True)
    return True


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description="Run jobs on real data, and print their figures.")
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--keep", type=Path, help="keep the reports in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        passed = [
            measure(job, run, options.data.resolve(), folder / f"{job}-{number}")
            for job in options.jobs
            for number, run in enumerate(importlib.import_module(f"benchmarks.jobs.{job.replace('-', '_')}").RUNS)
        ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
