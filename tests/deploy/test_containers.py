"""The Dockerfile, the Compose file and the manifests, held against the real command and against one another."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import typer.main

from tailrace.runtime.config.settings_file import read_settings
from tailrace_services.cli import app
from tailrace_services.demo.stage import scenes
from tests.deploy.files import (
    COMPOSE_SETTINGS,
    CONTAINER,
    DEPLOY,
    MANIFESTS,
    POD,
    PROMETHEUS,
    ROOT,
    SERVICES,
    dockerfile,
    read_yaml,
)
from tests.tools import require

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
IMAGE_ENVIRONMENT = dict(pair.split("=") for pair in dockerfile("ENV").split())
NODES = {name: service for name, service in SERVICES.items() if name.startswith("node-")}


@pytest.fixture
def parse(monkeypatch):
    """Parse a container's arguments as `tailrace` would in the image, without running the command."""
    monkeypatch.setenv("TAILRACE_CONFIG", IMAGE_ENVIRONMENT["TAILRACE_CONFIG"])
    commands = typer.main.get_command(app).commands
    return lambda arguments: commands[arguments[0]].make_context(arguments[0], arguments[1:]).params


def mounts(service):
    """Map each path in the container to what is mounted there."""
    return {volume.split(":")[1]: volume.split(":")[0] for volume in service["volumes"]}


def address(name):
    return f"{name}:{SERVICES[name]['ports'][0].rpartition(':')[2]}"


def test_the_image_runs_the_command_as_a_user_who_is_not_root(parse):
    assert json.loads(dockerfile("ENTRYPOINT")) == list(PROJECT["project"]["scripts"])
    options = parse(json.loads(dockerfile("CMD")))
    assert (options["host"], options["port"], options["no_auth"]) == ("0.0.0.0", int(dockerfile("EXPOSE")), False)
    security = POD["spec"]["securityContext"]
    assert dockerfile("USER") == f"{security['runAsUser']}:{security['runAsGroup']}"
    assert security["runAsUser"] > 0


def test_the_build_is_given_all_that_the_wheel_needs():
    project = PROJECT["project"]
    packages = [Path(package).parts[0] for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    needed = {"pyproject.toml", project["readme"], *project.get("license-files", []), *packages}
    assert needed <= set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert set(dockerfile("ARG").removeprefix("EXTRAS=").split(",")) <= set(project["optional-dependencies"])


def test_the_image_is_warmed_for_every_kind_by_the_user_who_runs_it(parse):
    lines = (DEPLOY / "Dockerfile").read_text().splitlines()
    (line,) = (each for each in lines if "tailrace warm" in each)
    source, target, arguments = re.fullmatch(r"RUN .*source=(\S+),target=(\S+) tailrace (.*)", line).groups()
    assert lines.index(line) > lines.index(f"USER {dockerfile('USER')}")
    assert str(parse(arguments.split())["config"]) == target
    assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
    kinds = {pipeline.common.kind for pipeline in read_settings(ROOT / source).pipelines.values()}
    assert kinds == set(PROJECT["project"]["entry-points"]["tailrace.kinds"])


def test_a_pod_begins_with_what_the_image_has_compiled():
    (copier,), cache = POD["spec"]["initContainers"], IMAGE_ENVIRONMENT["NUMBA_CACHE_DIR"]
    (mount,) = copier["volumeMounts"]
    assert (copier["image"], copier["command"][-2:]) == (CONTAINER["image"], [f"{cache}/.", mount["mountPath"]])
    assert {"name": mount["name"], "mountPath": cache} in CONTAINER["volumeMounts"]


def test_compose_accepts_the_file():
    result = subprocess.run(
        [require("docker-compose"), "config"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_pinned_checked_and_on_loopback(name):
    service = SERVICES[name]
    assert re.search(r":v?\d+\.\d+\.\d+", service.get("image") or dockerfile("FROM"))
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert "healthcheck" in service or "ports" not in service
    assert all((ROOT / source).exists() for source in mounts(service).values() if source.startswith("."))


@pytest.mark.parametrize("name", NODES)
def test_a_compose_node_listens_where_it_is_sought_and_shares_the_store(name, parse):
    options, mounted = parse(NODES[name]["command"]), mounts(NODES[name])
    assert (options["host"], options["no_auth"]) == ("0.0.0.0", True)
    assert address(name) == f"{name}:{options['port']}"
    assert f"127.0.0.1:{options['port']}/readyz" in NODES[name]["healthcheck"]["test"][-1]
    assert ROOT / mounted[str(options["config"])] == COMPOSE_SETTINGS
    assert mounted[read_settings(COMPOSE_SETTINGS).state] == "snapshots"


def test_the_feeder_finds_every_scene_in_the_settings(parse):
    options = parse(SERVICES["feeder"]["command"])
    assert options["feed"]
    pipelines = read_yaml(ROOT / mounts(SERVICES["feeder"])[str(options["config"])])["pipelines"]
    assert pipelines == {scene.pipeline: scene.settings for scene in scenes()}


def test_the_nodes_use_a_listener_of_the_kafka_that_the_tests_run():
    kafka, servers = SERVICES["kafka"], read_settings(COMPOSE_SETTINGS).node.kafka["bootstrap.servers"]
    assert f"CONTAINERS://{servers}" in kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"CONTAINERS://{servers.removeprefix('kafka')}" in kafka["environment"]["KAFKA_LISTENERS"].split(",")
    assert mounts(kafka)[kafka["environment"]["KAFKA_LOG_DIRS"]] == "kafka"
    assert f"<kafka.version>{kafka['image'].partition(':')[2]}<" in (DEPLOY / "kafka" / "pom.xml").read_text()


def test_prometheus_scrapes_every_node_and_grafana_reads_prometheus():
    prometheus, mounted = read_yaml(PROMETHEUS), mounts(SERVICES["grafana"])
    assert ROOT / mounts(SERVICES["prometheus"])["/etc/prometheus"] == PROMETHEUS.parent
    assert prometheus["scrape_configs"][0]["static_configs"] == [{"targets": [address(name) for name in NODES]}]
    provisioning = ROOT / mounted["/etc/grafana/provisioning"]
    (source,) = read_yaml(provisioning / "datasources" / "prometheus.yml")["datasources"]
    assert source["url"] == f"http://{address('prometheus')}"
    assert source["jsonData"]["timeInterval"] == prometheus["global"]["scrape_interval"]
    (provider,) = read_yaml(provisioning / "dashboards" / "tailrace.yml")["providers"]
    home = Path(SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"]
    assert (ROOT / mounted[str(home.parent)] / home.name).exists()


@pytest.mark.parametrize("version", ["1.30", "1.36"])
def test_the_manifests_fit_the_kubernetes_schema(version):
    assert {kubernetes_validate.validate(each, version, strict=True) for each in MANIFESTS.values()} == {version}


def test_the_schema_check_refuses_a_misspelt_key():
    deployment = json.loads(json.dumps(MANIFESTS["Deployment", "tailrace"]).replace("livenessProbe", "livelinessProbe"))
    with pytest.raises(kubernetes_validate.ValidationError, match="livelinessProbe"):
        kubernetes_validate.validate(deployment, "1.36", strict=True)


def test_a_pod_listens_where_its_services_and_probes_look(parse):
    options, (port,) = parse(CONTAINER["args"]), CONTAINER["ports"]
    assert (options["host"], options["port"]) == ("0.0.0.0", port["containerPort"])
    assert CONTAINER["image"] == f"tailrace:{PROJECT['project']['version']}"
    assert {probe["httpGet"]["port"] for key, probe in CONTAINER.items() if key.endswith("Probe")} == {port["name"]}
    for name in ("tailrace", "tailrace-nodes"):
        service = MANIFESTS["Service", name]["spec"]
        assert service["selector"] == POD["metadata"]["labels"]
        assert [each["targetPort"] for each in service["ports"]] == [port["name"]]


def test_a_pod_has_valid_settings_with_keys_and_a_shared_store(parse, tmp_path, monkeypatch):
    config = Path(parse(CONTAINER["args"])["config"])
    volumes = {volume["name"]: volume for volume in POD["spec"]["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in CONTAINER["volumeMounts"]}
    assert "emptyDir" in mounted[IMAGE_ENVIRONMENT["NUMBA_CACHE_DIR"]]
    files = MANIFESTS["ConfigMap", mounted[str(config.parent)]["configMap"]["name"]]["data"]
    (tmp_path / config.name).write_text(files[config.name])
    for secret in re.findall(r"--from-literal=(\w+)=", (ROOT / "docs" / "deployment.md").read_text()):
        monkeypatch.setenv(secret, f"the value of {secret}")
    settings = read_settings(tmp_path / config.name)
    assert settings.node.api_keys.write
    assert settings.node.kafka
    assert settings.state.startswith("s3://")
    assert "s3" in dockerfile("ARG")
