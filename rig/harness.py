"""Runs Tailrace as a user does, through its command and over HTTP."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import httpx
import psutil
import yaml

from deploy.kafka.broker import free_port

TAILRACE = [sys.executable, "-m", "tailrace_services"]


def wait_for(condition: Callable[[], Any], seconds: float = 120, what: str = "the condition") -> Any:
    """Return the condition's first true value. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.03)
    raise TimeoutError(f"Waited {seconds} s for {what}")


class Project:
    """A folder with a `tailrace.yaml`."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.folder = folder
        self.command = TAILRACE
        self.config = folder / "tailrace.yaml"
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(settings)

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)
        self.config.write_text(yaml.safe_dump(json.loads(json.dumps(settings)), sort_keys=False))

    def cli(self, *arguments: object, check: bool = True, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True, text=True, check=False)
        if check and result.returncode:
            raise RuntimeError(f"tailrace {arguments[0]} exited with {result.returncode}:\n{result.stderr}")
        return result

    def tail(self, name: str) -> list[Any]:
        return [json.loads(line) for line in self.cli("tail", name, "--from-start", "--until-end").stdout.splitlines()]

    def node(self, *options: str, port: int | None = None, env: Mapping[str, str] | None = None) -> "Node":
        return Node(self, options, port or free_port(), env or {})


class Node:
    """A `tailrace run` in a process group of its own. As a context manager it starts, and is killed at the end."""

    def __init__(self, project: Project, options: Sequence[str], port: int, env: Mapping[str, str]) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.env = dict(env)
        self.project = project
        self.command = [*project.command, "run", "--port", str(port), *options]
        self._log = project.folder / f"node-{port}.log"

    def start(self) -> "Node":
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.project.folder,
                env=os.environ | self.env,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        return self

    def log(self) -> str:
        return self._log.read_text()

    def wait(self, condition: Callable[[], Any], seconds: float = 120) -> Any:
        def while_running() -> Any:
            if self.process.poll() is not None:
                raise TimeoutError(f"The node exited with {self.process.returncode}")
            return condition()

        try:
            return wait_for(while_running, seconds)
        except TimeoutError as error:
            raise TimeoutError(f"{error}. Its log:\n{self.log()[-5000:]}") from None

    def wait_ready(self) -> "Node":
        self.wait(lambda: self.http.get("/readyz").is_success, 240)
        return self

    def status(self, pipeline: str) -> dict[str, Any]:
        return dict(self.http.get(f"/v1/pipelines/{pipeline}").raise_for_status().json())

    def wait_status(self, pipeline: str, seconds: float = 120, **wanted: object) -> dict[str, Any]:
        def matching() -> dict[str, Any] | None:
            status = self.status(pipeline)
            return status if wanted.items() <= status.items() else None

        return dict(self.wait(matching, seconds))

    def replicas(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def signal_replica(self, pipeline: str, number: int, shard: int = 0) -> psutil.Process | None:
        """Return the process, if there is one."""
        for replica in self.replicas():
            with contextlib.suppress(psutil.NoSuchProcess):
                if replica.cmdline()[-1:] == [f"{pipeline}/{shard}"]:
                    replica.send_signal(number)
                    return replica
        return None

    def resident_mib(self) -> float:
        """The memory of the node's replicas, which hold the models."""
        return sum(each.memory_info().rss for each in self.replicas()) / 2**20

    def signal_all(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(120)

    def __enter__(self) -> "Node":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.http.close()


@contextlib.contextmanager
def running_node(pipeline: Mapping[str, Any], **top_level: Any) -> Iterator[tuple[Project, Node]]:
    """Run one pipeline, called `p`, on the embedded broker in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), {"pipelines": {"p": pipeline}, **top_level})
        with project.node() as node:
            yield project, node.wait_ready()


def evaluate(pipeline: Mapping[str, Any], file: Path, *options: object) -> dict[str, Any]:
    """Return what `tailrace evaluate --json` prints, with its `cpu_seconds` (start-up included) and `peak_mib`."""
    with tempfile.TemporaryDirectory() as folder:
        config = Project(Path(folder), {"pipelines": {"p": pipeline}}).config
        command = [*TAILRACE, "evaluate", "p", str(file), "--json", "-c", str(config), *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            _, code, usage = os.wait4(process.pid, 0)
    if code:
        raise RuntimeError("tailrace evaluate failed")
    return {**json.loads(output), "cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mib": usage.ru_maxrss / 1024}


def latencies(node: Node, requests: Iterable[str | tuple[str, Any]]) -> dict[str, float]:
    """Time requests one after another, in milliseconds. Each is a path to GET, or a path and a body to POST."""
    connection, took = HTTPConnection("127.0.0.1", node.port), []
    for request in requests:
        began = time.perf_counter()
        if isinstance(request, str):
            connection.request("GET", request)
        else:
            connection.request("POST", request[0], json.dumps(request[1]), {"content-type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        took.append(time.perf_counter() - began)
        if response.status != 200:
            raise RuntimeError(f"{request} gave {response.status}: {body!r}")
    connection.close()
    return percentiles(took)


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return {"p50": round(cuts[49] * 1000, 2), "p99": round(cuts[98] * 1000, 2), "max": round(max(seconds) * 1000, 2)}
