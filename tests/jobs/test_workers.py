"""A job gives one result wherever its folds run."""

import socket
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from joblib.externals.loky import get_reusable_executor
from pydantic import ValidationError

from tailrace.jobs.errors import JobError

random = np.random.default_rng(0)
TABLE = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"]).assign(y=lambda rows: rows["a"] > 0.7)


def test_the_result_is_the_same_alone_with_two_workers_and_on_a_cluster(run, out):
    def found(**where):
        result = run("rare-class-svm", TABLE, target="y", folds=2, keep="best", **where)
        return result | {"time": None, "seconds": None, "structure": (out / "model.json").read_text()}

    alone = found()
    try:
        assert found(jobs=2) == alone
    finally:
        get_reusable_executor().shutdown()
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        assert found(cluster=cluster.scheduler_address) == alone
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 0
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        with pytest.raises(JobError, match="has no workers"):
            found(cluster=cluster.scheduler_address)


def test_a_cluster_that_cannot_be_used_is_refused(run, out, monkeypatch):
    monkeypatch.setattr("tailrace.jobs.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(JobError, match="No Dask scheduler answers"):
            run("rare-class-svm", TABLE, target="y", cluster=address)
        with pytest.raises(ValidationError, match="not both"):
            run("rare-class-svm", TABLE, target="y", cluster=address, jobs=2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(JobError, match=r"tailrace\[dask\]"):
            run("rare-class-svm", TABLE, target="y", cluster=address)
    assert not out.exists()
