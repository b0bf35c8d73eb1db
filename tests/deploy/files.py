"""The deployment files, parsed."""

import json
import re
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def dockerfile(instruction):
    """Return the arguments of the one instruction of this name."""
    (arguments,) = re.findall(rf"^{instruction} (.*)", (DEPLOY / "Dockerfile").read_text().replace("\\\n", ""), re.M)
    return arguments


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def queries(dashboard):
    """Return each query of the panels and annotations, with a title."""
    drawn = [(panel["title"], target["expr"]) for panel in panels(dashboard) for target in panel["targets"]]
    return drawn + [(annotation["name"], annotation["expr"]) for annotation in dashboard["annotations"]["list"]]


SERVICES = read_yaml(ROOT / "docker-compose.yml")["services"]
COMPOSE_SETTINGS = DEPLOY / "compose" / "tailrace.yaml"
PROMETHEUS = DEPLOY / "prometheus" / "prometheus.yml"
ALERTS = DEPLOY / "prometheus" / "alerts.yml"
RULES = {rule["alert"]: rule for group in read_yaml(ALERTS)["groups"] for rule in group["rules"]}
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(DEPLOY.glob("grafana/dashboards/*.json"))}
MANIFESTS = {
    (manifest["kind"], manifest["metadata"]["name"]): manifest
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for manifest in yaml.safe_load_all(path.read_text())
}
POD = MANIFESTS["Deployment", "tailrace"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
