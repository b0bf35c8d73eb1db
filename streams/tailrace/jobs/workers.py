"""Chooses where a job's folds, shuffles and draws run."""

import importlib
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config

from tailrace.jobs.errors import JobError
from tailrace.jobs.options import WorkerOptions

_CONNECT_SECONDS = 3
# This is also what ends the workers of a job that was killed.
_IDLE_SECONDS = 15


@contextmanager
def using_workers(options: WorkerOptions) -> Iterator[None]:
    with _on_this_machine(options.jobs) if options.cluster is None else _on_cluster(options.cluster):
        yield


def _on_this_machine(jobs: int) -> Any:
    # Ctrl-C reaches the workers too. They leave it to this process, which ends them.
    quiet = {"backend": "loky", "initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return parallel_config(n_jobs=jobs, **(quiet | {"idle_worker_timeout": _IDLE_SECONDS} if jobs > 1 else {}))


@contextmanager
def _on_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise JobError("--cluster needs Dask. Install it with: pip install 'tailrace[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise JobError(f"No Dask scheduler answers at --cluster {address}: {error}") from None
    with client:
        if not client.nthreads():
            raise JobError(f"The Dask cluster at {address} has no workers")
        try:
            # A lambda travels whole, so a worker can run it without Tailrace.
            client.run(lambda: importlib.import_module("tailrace.offline.encoder") and None)
        except ImportError as error:
            raise JobError(f"Each worker of {address} needs tailrace[jobs], and one lacks it: {error}") from None
        with parallel_config(backend="dask", n_jobs=-1):
            yield
