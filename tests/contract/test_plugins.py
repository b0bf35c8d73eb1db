"""Packages that add to Tailrace, installed as pip would leave them, and used through the command."""

import json
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tailrace.kinds import usable_kinds
from tailrace.kinds.faults import PIPELINE_ROUTES
from tests.console.conftest import browser, page, provoked  # noqa: F401
from tests.console.streams import card
from tests.contract import manual
from tests.support import Project

OUTSIDE = Path(__file__).with_name("outside")
PACKAGES = {
    "manual": manual.ENTRY_POINTS,
    "extras": {"tailrace.kinds": {"paged": "paged:Paged", "twice": "total:Total"}},
    "rotten": {
        "tailrace.kinds": {"broken": "not_there:Kind", "stranger": "json:JSONDecoder", "twice": "paged:Paged"},
        "tailrace.jobs": {"broken": "not_there:JOB"},
    },
}


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    site = shutil.copytree(OUTSIDE, tmp_path / "site")
    for name, source in manual.MODULES.items():
        (site / name).write_text(source)
    for name, groups in PACKAGES.items():
        (folder := site / f"{name}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\nSummary: More things\n")
        (entry_points := ConfigParser()).read_dict(groups)
        with (folder / "entry_points.txt").open("w") as file:
            entry_points.write(file)
    monkeypatch.setenv("PYTHONPATH", f"{site}:{request.config.rootpath}")
    (tmp_path / "prices.csv").write_text("price\n1\n2\n9\n")
    return Project(tmp_path, {"pipelines": {"plain": {"kind": "total"}, "own": {"kind": "paged"}}})


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        ("broken", "'broken' of the package rotten cannot be used: ModuleNotFoundError"),
        ("stranger", "of the package rotten cannot be used: json:JSONDecoder is no Kind"),
        ("twice", "The packages extras and rotten each have a kind called 'twice'"),
    ],
)
def test_a_kind_that_cannot_be_used_names_its_package(project, kind, complaint):
    project.configure({"pipelines": {"p": {"kind": kind}}})
    result = project.cli("check", check=False)
    assert result.returncode
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr


def test_a_job_is_listed_and_runs_beside_a_broken_one(project):
    assert "From manual: More things" in project.cli("job").stdout
    printed = project.cli("job", "median", "prices.csv", "--column", "price", "--out", "out", "--json").stdout
    assert json.loads(printed)["summary"] == "The median is 2."
    assert "of the package rotten" in project.cli("job", "broken", check=False).stderr


def test_a_kind_with_no_hooks_gets_init_and_a_report(project, page):  # noqa: F811
    project.config.unlink()
    project.cli("init", "--kind", "total", "--from", "prices.csv")
    assert "# factor: 1  # What each amount is multiplied by." in project.config.read_text()
    project.cli("evaluate", "prices", "prices.csv", "--report", "report.html")
    page.goto((project.folder / "report.html").as_uri())
    expect(page.locator(".tile").first).to_contain_text("Events3")


def test_a_node_serves_their_routes_and_pages_beside_broken_kinds(project, page):  # noqa: F811
    with project.node() as node:
        node.wait_ready()
        for name in ("plain", "own"):
            node.http.post(f"/v1/pipelines/{name}/events", json=[{"amount": 5}]).raise_for_status()
            node.wait_status(name, events=1)
        assert 'tailrace_events_total{pipeline="plain"} 1.0' in node.http.get("/metrics").text
        page.goto(f"{node.url}/#/pipelines/plain/try")
        page.get_by_label("plus").fill("2.5")
        page.get_by_role("button", name="Ask").click()
        expect(card(page, "Add to the total").locator("pre")).to_contain_text('"total": 7.5')
        page.goto(f"{node.url}/#/pipelines/own/try")
        expect(card(page, "Total")).to_contain_text("It is 5.")
        page.goto("about:blank")


def test_a_route_takes_an_array_and_options(project):
    with project.node() as node:
        node.wait_ready()
        node.http.post("/v1/pipelines/own/events", json={"amount": 6}).raise_for_status()
        node.wait_status("own", events=1)

        def share(body, query=""):
            response = node.http.post(f"/v1/pipelines/own/share{query}", json=body)
            return response.json() if response.is_success else f"{response.status_code} {response.json()['detail']}"

        assert share({"plus": 2}) == {"total": 3}
        assert share({"plus": 2}, "?negate=true") == {"total": -3}
        assert share([{"plus": 2}, {"plus": 3}], "?negate=true") == [{"total": -3}, {"total": -2}]
        assert share([]) == []
        assert share([{"plus": 2}, {"plus": 0}]) == "422 item 2 of 2: plus: nothing is divided by 0"
        assert share([{"plus": 2}, {"plus": "x"}]).startswith("422 item 2 of 2: plus: Input should be a valid number")
        assert share({"plus": "x"}).startswith("422 plus: Input should be a valid number")
        assert share([{"plus": 1}] * 4).startswith("422 body: List should have at most 3 items")
        assert share({"plus": 2}, "?negat=true") == "422 negat: Extra inputs are not permitted"
        assert share({"plus": 2}, "?by=ann").startswith("422 by: this pipeline has one model")
        assert share(7).startswith("422 body: Input should be a valid dictionary")

        operation = node.http.get("/openapi.json").json()["paths"]["/v1/pipelines/own/share"]["post"]
        assert {each["name"]: each["description"] for each in operation["parameters"]}["negate"] == "Change the sign."
        one, many = operation["requestBody"]["content"]["application/json"]["schema"]["anyOf"]
        assert many == {"type": "array", "items": one, "maxItems": 3}
        one, many = operation["responses"]["200"]["content"]["application/json"]["schema"]["anyOf"]
        assert many == {"type": "array", "items": one}


def test_the_reserved_routes_are_the_pipelines_own(project):
    with project.node() as node:
        paths = node.wait_ready().http.get("/openapi.json").json()["paths"]
    under = {path.partition("/{name}")[2]: methods for path, methods in paths.items()}
    served = {(method.upper(), path) for path, methods in under.items() if path for method in methods}
    of_kinds = {(route.method, route.path) for kind in usable_kinds("tailrace").values() for route in kind.routes}
    assert served - of_kinds == PIPELINE_ROUTES


def test_a_route_with_a_placeholder_takes_the_rest_from_the_query_string(project):
    with project.node() as node:
        node.wait_ready()

        def part(rest):
            answer = node.http.get(f"/v1/pipelines/own/part/{rest}").json()
            return answer.get("total") or answer["detail"]

        assert (part("2"), part("2?times=3&negate=true")) == (2, -6)
        assert part("2?times=0") == "times: is 0"
        assert part("2?query=3") == "query: Extra inputs are not permitted"
        assert part("nan") == "query: Input should be a finite number"
        assert part("2?by=ann").startswith("by: this pipeline has one model")
        operation = node.http.get("/openapi.json").json()["paths"]["/v1/pipelines/own/part/{query}"]["get"]
        places = {each["name"]: each["in"] for each in operation["parameters"]}
        assert places == {"query": "path", "negate": "query", "times": "query", "by": "query"}


@pytest.mark.parametrize("tests", ["test_total.py", "test_next_item.py", "recommender_checks.py"])
def test_the_manuals_plug_ins_pass_their_tests(project, tests):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", tests]
    result = subprocess.run(command, cwd=project.folder / "site", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_recommender_serves_and_survives_a_kill(project):
    project.configure({"pipelines": {"shop": {"kind": "recommend", "model": "next-item"}}})
    baskets = {"ann": ["tea", "cups"], "bob": ["jam", "buns"], "cy": ["jam", "buns"], "di": ["tea"]}
    events = [{"user": user, "item": item} for user, items in baskets.items() for item in items]
    for sent in (events, []):
        with project.node() as node:
            node.wait_ready()
            if sent:
                node.http.post("/v1/pipelines/shop/events", json=sent).raise_for_status()
            node.wait_status("shop", events=len(events))
            answer = node.http.get("/v1/pipelines/shop/recommendations?user=di&n=1").json()
            assert (answer["items"], answer["source"]) == (["cups"], "model")
