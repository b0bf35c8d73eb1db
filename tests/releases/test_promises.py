"""What a release stored still opens, and what it offered is still there."""

import json
import shutil

import pytest

from tailrace.core.revision import REVISION
from tailrace.offline.saved import SavedModel
from tests.releases.record import public_names


def assert_relearned(node, release, may_differ=()):
    """The learners' own revision gives the very same figures. A later one learns the journal in its own way."""
    for name, then in json.loads((release / "figures.json").read_text()).items():
        status = node.wait_status(name, role="leader", state="ready", events=then["events"], lag=0)
        revised = then.get("revision", 1) != REVISION
        sizes = {key: size for key, size in then["sizes"].items() if not (revised and key in may_differ)}
        assert {key: status["sizes"][key] for key in sizes} == sizes
        metrics = {key: status["metrics"][key] for key in then["metrics"]}
        assert metrics == (pytest.approx(then["metrics"], 0.05) if revised else then["metrics"])
    assert "differs from" not in node.log()


def test_its_snapshots_open_and_its_routes_are_honoured(release, project):
    with project.node() as node:
        assert_relearned(node, release)
        assert node.log().count("Loaded snapshot") == len(node.project.settings["pipelines"])
        now = node.http.get("/openapi.json").json()
    assert list(broken_promises(json.loads((release / "openapi.json").read_text()), now)) == []


def test_its_journals_alone_rebuild_the_models(release, project):
    shutil.rmtree(project.folder / ".tailrace" / "snapshots")
    with project.node() as node:
        # Learned afresh, the sample of `words` has phrases, and leaves out a document that is all copied.
        assert_relearned(node, release, may_differ=["sampled_tokens"])


def test_its_job_models_predict_as_they_did(release):
    expected = json.loads((release / "jobs" / "expected.json").read_text())
    for name, prediction in expected["predictions"].items():
        assert SavedModel.load(release / "jobs" / name).predict_one(expected["row"]) == pytest.approx(prediction, 1e-12)


def test_its_flags_settings_metrics_and_python_names_remain(release):
    assert set((release / "names.txt").read_text().splitlines()) - set(public_names()) == set()


def broken_promises(then, now):
    """Yield what is gone or changed in an OpenAPI document, and arguments that have become required."""
    before, after = facts(then), facts(now)
    yield from sorted(each for each in before - after if "requires" not in each)
    routes = {each[:2] for each in before}
    yield from sorted(each for each in after - before if "requires" in each and each[:2] in routes)


def facts(document):
    def shape(schema, trail, seen=()):
        if (reference := schema.get("$ref")) is not None:
            if reference not in seen:
                yield from shape(
                    document["components"]["schemas"][reference.rpartition("/")[2]], trail, (*seen, reference)
                )
            return
        yield (*trail, str(schema.get("type")))
        if trail[2] == "body":
            yield from ((*trail, "requires", name) for name in schema.get("required", ()))
        for name, each in schema.get("properties", {}).items():
            yield from shape(each, (*trail, name), seen)
        for each in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
            yield from shape(each, trail, seen)

    found = set()
    for path, method, operation in ((p, m, each) for p, item in document["paths"].items() for m, each in item.items()):
        parts = {"body": operation.get("requestBody", {})} | operation["responses"]
        for name, part in parts.items():
            for content in part.get("content", {}).values():
                found |= set(shape(content.get("schema", {}), (path, method, name)))
        for each in operation.get("parameters", ()):
            found |= set(shape(each["schema"], (path, method, each["in"], each["name"])))
            found |= {(path, method, "requires", each["name"])} if each.get("required") else set()
    return found


def test_a_removed_field_and_a_new_required_argument_are_noticed(release):
    then, now = (json.loads((release / "openapi.json").read_text()) for _ in range(2))
    for schema in now["components"]["schemas"].values():
        schema.get("properties", {}).pop("accepted", None)
    now["paths"]["/v1/alerts"]["get"]["parameters"][0]["required"] = True
    assert {each[-2] for each in broken_promises(then, now)} == {"accepted", "requires"}
