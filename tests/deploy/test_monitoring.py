"""The metrics, dashboards, rules and their manual agree with one another."""

import re
import subprocess

import pytest
import yaml

from tailrace.kinds import kind_names
from tailrace_services.api.metrics import Metric
from tests.deploy.files import ALERTS, DASHBOARDS, PROMETHEUS, ROOT, RULES, panels, queries, read_yaml
from tests.tools import require

MANUAL = (ROOT / "docs" / "monitoring.md").read_text()
RULE_TESTS = ALERTS.with_name("alerts.test.yml")


@pytest.mark.parametrize("arguments", [("check", "config", PROMETHEUS), ("test", "rules", RULE_TESTS)])
def test_promtool_passes(arguments):
    result = subprocess.run([require("promtool"), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_firing_rules_are_marked_for_the_chosen_pipeline_and_for_its_nodes(tmp_path):
    def firing(rule, labels=""):
        return f'ALERTS{{alertname="Tailrace{rule}", alertstate="firing", severity="critical"{labels}}}'

    marked = [
        firing("Down"),
        firing("NodeDown", ', job="ours", instance="a"'),
        firing("PipelineHalted", ', job="ours", pipeline="shop"'),
    ]
    others = [firing("NodeDown", ', job="theirs"'), firing("PipelineHalted", ', job="ours", pipeline="shop-2"')]
    query = dict(queries(DASHBOARDS["recommend"]))["Firing rules"].replace("$job", "ours").replace("$pipeline", "shop")
    case = {
        "interval": "1m",
        "input_series": [{"series": series, "values": "1"} for series in marked + others],
        "promql_expr_test": [{"expr": query, "exp_samples": [{"labels": series, "value": 1} for series in marked]}],
    }
    (file := tmp_path / "marks.yml").write_text(yaml.safe_dump({"tests": [case]}))
    test_promtool_passes(("test", "rules", file))


def test_every_rule_fires_in_a_unit_test():
    checks = [check for case in read_yaml(RULE_TESTS)["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == set(RULES)


def test_every_rule_has_a_runbook_entry_that_gives_its_severity_and_wait():
    entries = dict(re.findall(r"^### (Tailrace\w+)\n\n(.*?)\.", MANUAL, re.M))
    assert list(entries) == list(RULES)
    for name, rule in RULES.items():
        wait = f"after {rule['for']}" if "for" in rule else "at once"
        assert entries[name] == f"{rule['labels']['severity'].title()}, {wait}"
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"


def test_the_manual_lists_exactly_the_metrics():
    expected = [
        f"| `{name}` | {kind} | {', '.join(labels)} | {'shared' if shared else 'own'} | {about} |"
        for name, kind, labels, about, shared in (metric.value for metric in Metric)
    ]
    assert re.findall(r"^\| `tailrace_.*", MANUAL, re.M) == expected


# The SDK warns, on import, against the classic format, which older Grafanas need.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_dashboards_are_what_the_code_builds():
    from deploy.grafana.build import FOLDER, dashboards

    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == dashboards(), "Run `python -m deploy.grafana.build`"


def test_there_is_a_dashboard_for_each_kind():
    assert set(DASHBOARDS) == {"overview", *kind_names("tailrace")}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_are_described_and_do_not_overlap(name):
    assert all(each["description"] and each["fieldConfig"]["defaults"]["unit"] for each in panels(DASHBOARDS[name]))
    places = [panel["gridPos"] for panel in DASHBOARDS[name]["panels"]]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) == 23


def test_no_query_adds_up_what_every_node_repeats():
    shared = "|".join(metric.value.name for metric in Metric if metric.value.shared)
    expressions = [query for dashboard in DASHBOARDS.values() for _, query in queries(dashboard)]
    for expression in expressions + [rule["expr"] for rule in RULES.values()]:
        for use in re.finditer(shared, expression):
            innermost = re.findall(r"\b(sum|count|max|min|avg)\b", expression[: use.start()])[-1]
            assert innermost in ("max", "min", "avg"), expression
