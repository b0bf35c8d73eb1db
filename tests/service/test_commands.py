import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from deploy.kafka.broker import free_port
from tailrace.kinds import kind_names
from tailrace.runtime.config.settings_file import read_settings
from tests.support import Project, wait_for


def write(project, text, name="events.csv"):
    (project.folder / name).write_text(text)
    return name


def status(project):
    return json.loads(project.cli("status", "--json").stdout)["pipelines"][0]


@pytest.mark.parametrize("kind", kind_names())
def test_what_init_writes_is_valid_and_never_overwrites(project, kind):
    assert "`tailrace run -c new.yaml`" in project.cli("init", "--kind", kind, "-c", "new.yaml").stderr
    assert [each.common.kind for each in read_settings(project.folder / "new.yaml").pipelines.values()] == [kind]
    assert "exists already" in project.cli("init", check=False).stderr


def test_a_pipeline_from_first_send_to_reset(project):
    rows = "user,item,time\n" + "".join(f"u{n % 7},i{n % 11},{1_600_000_000 + n}\n" for n in range(60))
    sent = project.cli("send", "shop", write(project, rows + "u1,,1600000100\n"))
    assert "line 62: item" in sent.stderr
    assert sent.stdout == "Sent 60 events to shop; 1 rejected, and kept as dead letters.\n"
    assert status(project)["lag"] == 61
    with project.node() as node:
        project.cli("send", "shop", "-", "--wait", "--history", stdin='{"user": "quiet", "item": "i1"}\n')
        assert node.wait_status("shop", events=61)["rejected"] == 1
        (letter,) = node.wait(lambda: node.http.get("/v1/pipelines/shop/dead-letters").json()["dead_letters"])
        assert "events.csv, line 62" in letter["reason"]
        foreign = node.http.post("/v1/pipelines/shop/events", json=[], headers={"origin": "https://example.org"})
        assert foreign.status_code == 403
        replicas = node.replicas()
        assert node.stop() == 0
        assert not any(map(psutil.Process.is_running, replicas))
    assert status(project)["snapshots"][0]["events"] == 61
    assert "the stored state fits" in project.cli("check").stdout

    result = project.cli("evaluate", "shop", "events.csv", "--json", "--predictions", "out.jsonl")
    assert {"events": 60, "rejected": 1}.items() <= json.loads(result.stdout).items()
    assert project.tail("shop") == [json.loads(line) for line in (project.folder / "out.jsonl").open()]

    project.configure({"pipelines": {"shop": {"kind": "recommend", "model": "isgd"}}})
    for command in (["check"], ["run", "--port", "0"]):
        refusal = project.cli(*command, check=False)
        assert refusal.returncode == 1
        assert '`model` was "popular" and is now "isgd"' in refusal.stderr
    assert project.cli("reset", "shop", check=False, stdin="n\n").returncode == 1
    project.cli("reset", "shop", "--yes", "--from", "latest")
    assert (status(project)["events"], status(project)["lag"]) == (0, 0)
    assert len(project.tail("shop")) == 60


def test_redrive_learns_a_file_s_rejected_rows_under_the_corrected_mapping(project):
    rows = "user,visit,item\nann,v1,a\n,v2,b\n,v3,c\n"
    project.cli("send", "shop", write(project, rows))
    with project.node() as node:
        node.wait_status("shop", events=1, rejected=2)
    project.settings["pipelines"] = {
        "shop": {**project.settings["pipelines"]["shop"], "fields": {"user": ["user", "visit"]}}
    }
    project.configure(project.settings)
    with project.node() as node:
        assert project.cli("redrive", "shop", "--wait").stdout.startswith("Sent 2 dead letters")
        assert project.cli("redrive", "shop").stdout.startswith("Sent 0 dead letters")
        project.cli(
            "send", "shop", write(project, "user,visit,item\n" + "bo,v4,d\n" * 30 + "cy,v5,e,f\n,,g\n"), "--wait"
        )
        reasons = [each["reason"] for each in node.http.get("/v1/pipelines/shop/dead-letters").json()["dead_letters"]]
        assert project.cli("redrive", "shop", "--wait").stdout.endswith("0 learned, 2 failed again.\n")
        node.wait_status("shop", rejected=6, open_dead_letters=2)
        again = node.http.get("/v1/pipelines/shop/dead-letters").json()["dead_letters"]
        assert [(each["reason"], each["attempts"]) for each in again] == [(reason, 2) for reason in reasons]
    assert [each["user"] for each in project.tail("shop")][:4] == ["ann", "v2", "v3", "bo"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["status", "-c", "absent.yaml"], 1, "tailrace init"),
        (["send", "shp", "events.csv"], 2, "did you mean 'shop'?"),
        (["send", "shop", "absent.csv"], 1, "absent.csv"),
        (["send", "shop", "events.csv"], 1, "Nothing was sent"),
        (["tail", "alerts"], 1, "tailrace.alerts"),
        (["reset", "shop", "--from", "whenever"], 2, "earliest, latest or a time"),
        (["evaluate", "shop", "events.csv", "--predictions", "events.csv"], 2, "overwrite"),
        (["evaluate", "shop", "events.csv", "--predictions", "no/such/folder"], 1, "no/such/folder"),
        (["evaluate", "shop", "events.csv", "--report", "."], 1, "--report . is a folder"),
        (["evaluate", "shop", "tailrace.yaml"], 1, "Error: tailrace.yaml"),
        (["init", "-c", "no/new.yaml"], 1, "Error: no/new.yaml: No such file"),
        (["job", "--out", "why", "rule-list"], 2, "name comes first"),
        (["job", "rule-list", "events.csv", "--out", "events.csv/why"], 1, "events.csv is a file"),
        (["run", "--host", "0.0.0.0"], 1, "--no-auth"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(project, arguments, code, message):
    write(project, "user,item\nann,\nbob,\n")
    result = project.cli(*arguments, check=False)
    assert (result.returncode, "Traceback" in result.stderr) == (code, False)
    assert message in result.stderr


def test_evaluate_refuses_a_file_with_no_events_and_keeps_the_earlier_report(project):
    report = write(project, "earlier", "report.html")
    result = project.cli("evaluate", "shop", write(project, "user,item\n"), "--report", report, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (1, "", "Error: events.csv has no events.\n")
    assert (project.folder / report).read_text() == "earlier"


def test_help_cuts_no_summary_short(project):
    _, commands = project.cli("-h").stdout.split("Commands:")
    assert "..." not in commands


def test_a_closed_pipe_ends_a_command_silently():
    reading, writing = os.pipe()
    os.close(reading)
    command, buffered = [sys.executable, "-m", "tailrace_services", "job"], os.environ | {"PYTHONUNBUFFERED": ""}
    with os.fdopen(writing, "wb") as closed:
        result = subprocess.run(command, stdout=closed, stderr=subprocess.PIPE, env=buffered, check=False)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in project.cli("run", "--port", taken.getsockname()[1], check=False).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(project, number):
    with project.node() as node:
        replicas = node.wait_ready().replicas()
        # Ctrl-C goes to the whole group; a kill may reach the node alone.
        node.signal_all(number) if number == signal.SIGINT else node.process.kill()
        node.process.wait(60)
        wait_for(lambda: all(map(has_ended, replicas)), 10)
    assert "Traceback" not in node.log()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_unreachable_broker_gives_one_message_while_the_node_retries(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    project = Project(tmp_path, {"pipelines": {"shop": {"kind": "recommend"}}, "kafka": {"bootstrap.servers": address}})
    with project.node() as node:
        node.wait(lambda: "Retrying" in node.log())
        assert f"Cannot reach Kafka at {address}" in project.cli("check", check=False).stderr
        assert [node.http.get(path).status_code for path in ("/healthz", "/readyz", "/livez")] == [503, 503, 200]
        assert node.http.post("/v1/pipelines/shop/events", json={"user": 1, "item": 2}).status_code == 503
        assert node.stop() == 0
    (complaint,) = (line for line in node.log().splitlines() if " INFO " not in line)
    assert "Connection refused" in complaint
