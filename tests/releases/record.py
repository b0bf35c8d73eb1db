"""Records what this version stores and promises, for every later version to be tested against.

    python -m tests.releases.record NAME

Run it for a release that changes a stored format or the public surface. Never replace an earlier recording.
"""

import importlib
import json
import pkgutil
import random
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import typer.main

import tailrace.sdk.testing
from tailrace.core.records import Message
from tailrace.core.revision import REVISION
from tailrace.jobs.registry import JOBS, load_job
from tailrace.jobs.runner import run_job
from tailrace.kinds import kind_names
from tailrace.offline.saved import SavedModel
from tailrace.runtime.config.json_schemas import shared_schemas
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker
from tailrace_services.api.metrics import Metric
from tailrace_services.cli import app
from tests.cases import all_cases
from tests.support import Project

_EVENTS = 900


def public_names():
    """List what programs can be written against, apart from the routes."""
    names = [f"metric {each.value.name}{list(each.value.labels)}" for each in Metric]
    for name, command in typer.main.get_command(app).commands.items():
        names += [f"command {name} {flag}" for each in command.params for flag in each.opts if flag.startswith("-")]
    names += [f"job {name} {option}" for name in JOBS for option in load_job(name).options.model_fields]
    settings = shared_schemas()["settings"]
    kinds = next(iter(settings["properties"]["pipelines"]["patternProperties"].values()))["oneOf"]
    sections = {"top": settings} | {each["title"]: each for each in kinds if each["title"] in kind_names("tailrace")}
    names += [f"setting {title}.{key}" for title, each in sections.items() for key in _keys(each, settings["$defs"])]
    for parent in map(importlib.import_module, ("tailrace.learners", "tailrace.offline")):
        for found in pkgutil.walk_packages(parent.__path__, f"{parent.__name__}."):
            exported = getattr(importlib.import_module(found.name), "__all__", ())
            names += [f"python {found.name}.{name}" for name in exported]
    names += [
        f"python {each.__name__}.{name}" for each in (tailrace.sdk, tailrace.sdk.testing) for name in each.__all__
    ]
    names += [f"python tailrace.{name}" for name in [*tailrace.__all__, *tailrace._LAZY]]
    for each in (tailrace.Client, tailrace.PipelineClient):
        names += [f"python tailrace.{each.__name__}.{name}" for name in dir(each) if not name.startswith("_")]
    names += [f"python tailrace.sdk.{name}" for name in tailrace.sdk._LAZY]
    names.append(f"python {run_job.__module__}.{run_job.__name__}")
    return sorted(names)


def _keys(schema, definitions):
    for key, each in schema.get("properties", {}).items():
        yield key
        for member in [each, *each.get("anyOf", ())]:
            if "$ref" in member:
                nested = definitions[member["$ref"].rpartition("/")[2]]
                yield from (f"{key}.{inner}" for inner in _keys(nested, definitions))


def record_job_models(folder):
    """Store a model of each shape that jobs write, with what it predicts for one row."""
    chance = random.Random(0)
    rows = [{"a": chance.random(), "b": chance.random(), "shop": chance.choice("xyz")} for _ in range(120)]
    rows = [row | {"y": int(row["a"] + row["b"] > 1.3 or row["shop"] == "z")} for row in rows]
    runs = {"rule-list": {}, "impurity-tree": {}, "rare-class-svm": {}, "grouped-stack": {"group": ["one=a", "two=b"]}}
    runs = {name: {"target": "y", **options} for name, options in runs.items()}
    runs["label-chain"] = {"labels": ["y", "high"]}
    expected = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, options in runs.items():
            table = [row | {"high": int(row["a"] > 0.5)} for row in rows] if "labels" in options else rows
            (file := Path(scratch, "rows.json")).write_text(json.dumps(table))
            run_job(name, str(file), Path(scratch, name), options)
            model = SavedModel.load(Path(scratch, name))
            (folder / name).mkdir(parents=True)
            model.save(folder / name)
            expected[name] = model.predict_one(rows[0])
    (folder / "expected.json").write_text(json.dumps({"row": rows[0], "predictions": expected}, indent=1) + "\n")


def record(folder):
    """Store a snapshot of each kind, of spilled models and of an experiment, and journals that go on past them."""
    cases = {case.settings["kind"]: case for case in all_cases() if case.crash}
    cases |= {key: case for key in ("by", "auto_promote") for case in all_cases() if key in case.settings}
    with tempfile.TemporaryDirectory() as scratch:
        pipelines = {kind: case.settings for kind, case in cases.items()}
        project = Project(Path(scratch), {"pipelines": pipelines, "snapshots": {"replay": "1h"}})
        settings = read_settings(project.config)
        for part in (slice(_EVENTS - 100), slice(_EVENTS - 100, _EVENTS)):
            with project.node() as node, closing(open_broker(settings).writer("record")) as writer:
                node.wait_ready()
                for kind, case in cases.items():
                    topic = settings.pipelines[kind].input_topic
                    events = [(stream, fields) for stream, fields in case.streams()[part] if fields is not None]
                    writer.commit(
                        [
                            Message(topic, json.dumps(each).encode(), None, {"stream": to.encode()})
                            for to, each in events
                        ]
                    )
                statuses = {kind: node.wait_status(kind, lag=0) for kind in cases}
                document = node.http.get("/openapi.json").json()
                if part.start is None:
                    node.stop()
        folder.mkdir()
        with tarfile.open(folder / "state.tar.xz", "w:xz") as archive:
            for path in [
                project.config,
                *project.folder.glob(".tailrace/broker.sqlite*"),
                project.folder / ".tailrace/snapshots",
            ]:
                archive.add(path, path.relative_to(project.folder))
    figures = {
        name: {key: status[key] for key in ("events", "sizes", "metrics")} | {"revision": REVISION}
        for name, status in statuses.items()
    }
    (folder / "figures.json").write_text(json.dumps(figures, indent=1) + "\n")
    (folder / "openapi.json").write_text(json.dumps(document, indent=1) + "\n")
    record_job_models(folder / "jobs")
    (folder / "names.txt").write_text("\n".join(public_names()) + "\n")


if __name__ == "__main__":
    record(Path(__file__).with_name(sys.argv[1]))
