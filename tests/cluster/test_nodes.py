"""Several nodes on Apache Kafka."""

import json
import subprocess
from dataclasses import replace

import httpx
import pytest
import s3fs

from deploy.kafka.broker import free_port
from rig.faults.cluster import drill
from tailrace_services.demo.stage import scenes
from tests.support import Project, wait_for
from tests.tools import require

SHOPS = {"kind": "recommend", "model": "popular", "by": "shop", "shards": 2}


@pytest.mark.timeout(900)
def test_three_nodes_come_through_one_fault_of_every_sort(kafka, tmp_path):
    models = {"recommend": "popular", "predict": "linear"}
    playing = [
        replace(scene, settings={**scene.settings, "model": models[scene.settings["kind"]]})
        for scene in scenes()
        if scene.settings["kind"] in models
    ]
    result = drill(tmp_path, kafka, playing, count=17, seed=1)
    assert len(result["faults"]) == 17
    assert result["records"] > 300
    assert result["differences"] == []


@pytest.fixture
def s3(tmp_path):
    """A SeaweedFS server with one bucket. It yields fsspec's options for it."""
    ports = {name: free_port() for name in ("master", "volume", "filer", "s3")}
    options = [f"-{name}.port={port}" for name, port in ports.items()]
    options += [f"-{name}.port.grpc={free_port()}" for name in ports]
    (data := tmp_path / "weed").mkdir()
    command = [require("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={data}", *options]
    command += [
        "-master.volumeSizeLimitMB=16",
        "-master.raftHashicorp",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]
    login = {"accessKey": "tailrace", "secretKey": "a-secret-for-tests"}
    (data / "s3.json").write_text(
        json.dumps({"identities": [{"name": "t", "credentials": [login], "actions": ["Admin"]}]})
    )
    storage = {
        "endpoint_url": f"http://127.0.0.1:{ports['s3']}",
        "key": login["accessKey"],
        "secret": login["secretKey"],
    }
    with subprocess.Popen([*command, "-s3.config=s3.json"], cwd=data, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: httpx.get(storage["endpoint_url"], trust_env=False).status_code == 403)
            s3fs.S3FileSystem(**storage).mkdir("state")
            yield storage
        finally:
            server.kill()


def test_nodes_share_the_shards_and_a_store_on_s3(kafka, s3, tmp_path):
    shared = {"pipelines": {"p": SHOPS}} | kafka.settings()
    project = Project(tmp_path / "cluster", shared | {"state": "s3://state/tailrace", "state_options": s3})
    events = [{"user": number, "item": "tea", "shop": f"shop-{number % 8}"} for number in range(40)]

    def roles(node):
        return sorted(shard["role"] for shard in node.status("p")["shards"])

    with project.node() as both, project.node("--role", "learn") as learner:
        wait_for(lambda: (roles(both), roles(learner)) == (["follower", "leader"], ["idle", "leader"]))
        learner.http.post("/v1/pipelines/p/events", json=events).raise_for_status()
        both.wait_status("p", events=40)
        stranger = Project(tmp_path / "stranger", shared).cli("run", "--port", "0", check=False)
        assert stranger.returncode == 1
        assert "is not the snapshot store with which" in stranger.stderr
        assert learner.stop() == 0
        both.wait_status("p", role="leader", seconds=30)
        with project.node("--role", "serve") as server:
            server.wait_status("p", events=40, state="ready", role="follower")
            assert "Loaded snapshot" in server.log()
            for shop in range(8):
                answer = server.http.get(f"/v1/pipelines/p/recommendations?by=shop-{shop}")
                assert answer.json()["items"] == ["tea"]
