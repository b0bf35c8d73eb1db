"""Packages that add to Tailrace, installed as pip would leave them, and used through the command."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.conftest import browser, page, provoked  # noqa: F401
from tests.console.streams import card
from tests.support import Project

PACKAGES = {
    "extras": """
[tailrace.kinds]
bare = tests.contract.outside:Bare
paged = tests.contract.outside:Paged
twice = tests.contract.outside:Bare
[tailrace.jobs]
median = tests.contract.outside_job:JOB
""",
    "rotten": """
[tailrace.kinds]
broken = a_module_that_is_missing:Kind
stranger = json:JSONDecoder
twice = tests.contract.outside:Paged
[tailrace.jobs]
broken = a_module_that_is_missing:JOB
""",
}


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    for name, entry_points in PACKAGES.items():
        (folder := tmp_path / "site" / f"{name}-1.dist-info").mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\nSummary: More things\n")
        (folder / "entry_points.txt").write_text(entry_points)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}:{request.config.rootpath}")
    (tmp_path / "prices.csv").write_text("price\n1\n2\n9\n")
    return Project(tmp_path, {"pipelines": {"plain": {"kind": "bare"}, "own": {"kind": "paged"}}})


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
    assert "From extras: More things" in project.cli("job").stdout
    printed = project.cli("job", "median", "prices.csv", "--column", "price", "--out", "out", "--json").stdout
    assert json.loads(printed)["summary"] == "The median is 2."
    assert "of the package rotten" in project.cli("job", "broken", check=False).stderr


def test_a_kind_with_no_hooks_gets_init_and_a_report(project, page):  # noqa: F811
    project.config.unlink()
    project.cli("init", "--kind", "bare", "--from", "prices.csv")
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
        assert share([{"plus": 2}, {"plus": "x"}]).startswith("422 1.plus: Input should be a valid number")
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
