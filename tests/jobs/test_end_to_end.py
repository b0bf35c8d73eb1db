"""From a fault in a stream, through its alert, to the rule that names it."""

import json

import numpy as np

from rig.harness import Project
from tailrace.core.times import format_time, parse_time

START = parse_time("2024-03-01")
FAULT = 3000
LABEL_DELAY = 40


def deliveries(count=4200):
    """Yield events and their late labels. From event FAULT on, times of bikes in the north are scrambled."""
    random = np.random.default_rng(1)
    labels = []
    for number in range(count + LABEL_DELAY):
        time = format_time(START + 60_000 * number)
        if number < count:
            region, vehicle = random.choice(["north", "south", "east"]), random.choice(["bike", "van"])
            km = round(random.uniform(1, 12), 2)
            broken = number >= FAULT and (region, vehicle) == ("north", "bike")
            minutes = 5 + 3 * km + random.normal(0, 15 if broken else 1)
            labels.append({"id": number, "minutes": minutes})
            yield {"id": number, "time": time, "region": region, "vehicle": vehicle, "km": km, "kg": random.random()}
        if number >= LABEL_DELAY:
            yield labels[number - LABEL_DELAY] | {"time": time}


def test_a_fault_in_one_segment_raises_an_alert_and_rule_list_names_the_segment(tmp_path):
    project = Project(tmp_path, {"pipelines": {"eta": {"kind": "predict", "task": "regression", "target": "minutes"}}})
    with project.node() as node:
        project.cli("send", "eta", "-", "--wait", stdin="".join(json.dumps(event) + "\n" for event in deliveries()))

        def drifts():
            return [
                each for each in node.http.get("/v1/alerts").json()["alerts"] if each["type"] == "performance_drift"
            ]

        alerted = parse_time(node.wait(drifts)[0]["time"])
        assert 0 < alerted - (START + 60_000 * FAULT) < 60_000 * 600

        since, until = (format_time(alerted + hours * 3_600_000) for hours in (-1, 8))
        printed = project.cli("job", "rule-list", "eta", "--since", since, "--until", until, "--out", "why").stdout
        result = json.loads((tmp_path / "why" / "result.json").read_text())
        rule, rest = result["tables"]["rules"]
        assert rule["rule"] == "if region = north and vehicle = bike"
        assert rule["rule"] in printed
        assert rule["share"] > 0.6 > 0.1 > rest["share"]
        assert rule["rows"] + rest["rows"] == 9 * 60, "labels that came after the range count too"

        def finished():
            return [run for run in node.http.get("/v1/jobs").json()["jobs"] if run["status"] == "finished"]

        (run,) = node.wait(finished)
        assert (run["job"], run["input"], run["headline"]) == ("rule-list", "eta", result["headline"])
        assert len(node.http.get("/v1/jobs").json()["jobs"]) == 1
