"""Output, reports, checkpoints and the command, shown on a job that returns what it is told to."""

import csv
import importlib.util
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tailrace.core.errors import TailraceError
from tailrace.jobs import plots, runner
from tailrace.jobs.errors import Stopped
from tailrace.jobs.job import Job
from tailrace.jobs.options import SHARED, JobOptions
from tailrace.jobs.registry import JOBS, load_job
from tailrace.jobs.result import Headline, Result
from tailrace_services.cli import app
from tests.jobs.checks import Scripted

DOCS = Path(__file__).parents[2] / "docs"
ROWS = [{"x": 1}, {"x": 2}]
MARKUP = '</script><a href="#x">a & b</a>'


def result(text="fine", **more):
    headline = Headline(text, {"ours": np.float64(0.5), text: 0.7, "broken": np.nan}, text)
    table = pd.DataFrame({text: [text, "=1+1"], "n": [-1, np.nan]})
    return Result(text, headline, [plots.bars(text, {text: 1.0})], {"things": table}, notes=[text], **more)


@pytest.fixture
def define(monkeypatch):
    return lambda body: monkeypatch.setattr(runner, "load_job", lambda _: Job(JobOptions, body, "", "A test"))


def cli(*arguments):
    return CliRunner().invoke(app, ["job", *map(str, arguments)])


def test_writes_the_result_its_tables_and_its_files(define, run, out):
    define(lambda context, _: result(files={"rows.jsonl": context.data.records()}, details={"a": np.arange(2)}))
    found = run("any", ROWS, seed=3)
    assert found == json.loads((out / "result.json").read_text())
    assert sorted(found["files"]) == sorted(path.name for path in out.iterdir())
    assert found["headline"]["scores"] == {"ours": 0.5, "fine": 0.7, "broken": None}
    assert (found["options"], found["details"], found["sources"][0]["rows"]) == ({"seed": 3}, {"a": [0, 1]}, 2)
    assert (out / "rows.jsonl").read_text() == '{"x":1}\n{"x":2}\n'
    assert "A baseline wins here: fine" in (out / "report.html").read_text()


def test_users_text_stays_text(define, run, out):
    define(lambda *_: result(MARKUP))
    assert run("any", ROWS)["summary"] == MARKUP
    page = (out / "report.html").read_text()
    assert '<a href="#x">' not in page
    assert not re.search(r"<(script|link|img)[^>]* (src|href)=", page.partition("<script>")[0])
    (figure,) = json.loads(re.search(r"const figures = (.*);", page)[1])
    escaped = '&lt;/script&gt;&lt;a href="#x"&gt;a &amp; b&lt;/a&gt;'
    assert figure["layout"]["title"]["text"] == figure["data"][0]["y"][0] == escaped
    rows = list(csv.reader((out / "things.csv").read_text().splitlines()))
    assert rows == [[MARKUP, "n"], [MARKUP, "-1.0"], ["'=1+1", ""]]


def test_a_run_that_fails_while_writing_leaves_the_earlier_output(define, run, out):
    define(lambda *_: result("first", files={"old.txt": "text"}))
    run("any", ROWS)
    define(lambda *_: result("second", details={"unwritable": object()}))
    with pytest.raises(NotImplementedError):
        run("any", ROWS)
    assert json.loads((out / "result.json").read_text())["summary"] == "first"
    assert sorted(path.name for path in out.parent.iterdir()) == ["input", "out"]
    define(lambda *_: result("third"))
    assert run("any", ROWS)["summary"] == "third"
    assert not (out / "old.txt").exists()


def test_a_folder_with_other_files_is_refused_before_the_job_runs(define, run, out):
    define(lambda *_: result())
    run("any", ROWS)
    (out / "mine.txt").write_text("keep")
    define(lambda *_: pytest.fail("The job ran"))
    with pytest.raises(TailraceError, match=r"holds 'mine\.txt'"):
        run("any", ROWS)


def test_an_interactive_job_stops_and_resumes_on_the_same_input_only(define, run, out):
    def ask_three(context, _):
        answers = context.checkpoint.load() or []
        while len(answers) < 3:
            if (answer := context.terminal.ask("Well?")) is None:
                raise Stopped("Run it again")
            context.checkpoint.save(answers := [*answers, answer])
        return result("".join(answers))

    define(ask_three)
    with pytest.raises(Stopped):
        run("any", ROWS, Scripted("ab"))
    assert not out.exists()
    with pytest.raises(TailraceError, match="another job or input"):
        run("any", ROWS[:1], Scripted("c"))
    assert run("any", ROWS, Scripted("c"))["summary"] == "abc"


def test_listing_the_jobs_imports_none():
    script = (
        "import sys; from tailrace_services.cli import app; app(['job'], standalone_mode=False); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(JOBS) <= set(words)
    assert not {"sklearn", "pandas", "numpy", "plotly"} & set(words)


def test_no_jobs_help_imports_a_heavy_library():
    script = (
        "import sys; from tailrace_services.cli import app; from tailrace.jobs.registry import JOBS\n"
        "for name in JOBS:\n"
        "    try: app(['job', name, '--help'])\n"
        "    except SystemExit: pass\n"
        "print(*sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert shown.count("Example:") == len(JOBS)
    assert not {"sklearn", "pandas", "numpy", "plotly", "scipy", "joblib"} & set(shown.splitlines()[-1].split())


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(TailraceError, match=r"tailrace\[jobs\]"):
        load_job("rule-list")


@pytest.mark.parametrize("name", JOBS)
def test_every_job_has_help_an_example_that_parses_and_docs(name, monkeypatch):
    job, shown = load_job(name), cli(name, "--help")
    assert shown.exit_code == 0
    assert f"tailrace job {name} {job.example}" in shown.output
    assert all(field.description for field in job.options.model_fields.values())
    assert not job.options.model_fields.keys() & {*SHARED, "out", "config", "json"}

    def check_flags(name, source, out, options, *_):
        job.options.model_validate({key: value for key, value in options.items() if key in job.options.model_fields})
        raise Stopped("Parsed")

    monkeypatch.setattr(runner, "run_job", check_flags)
    assert "Parsed" in cli(name, *shlex.split(job.example), "--out", "unused").output
    assert (DOCS / "jobs" / f"{name}.md").exists()
    assert f"? | [`{name}`](jobs/{name}.md) |" in (DOCS / "jobs.md").read_text()


def test_flags_reach_the_job_with_their_types(write, out):
    table = pd.DataFrame({"a": [0, 1] * 20, "b": 1, "c": 2, "y": [0, 1] * 20})
    flags = shlex.split("--target y --ignore b --ignore c --no-negations --min-support 0.1 --json")
    options = json.loads(cli("rule-list", write(table), "--out", out, *flags).stdout)["options"]
    assert (options["ignore"], options["negations"], options["min_support"]) == (["b", "c"], False, 0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rule-lisp x --out o", "did you mean 'rule-list'"),
        ("rule-list x", "--out"),
        ("rule-list x --out o --bins 1", "--bins"),
        ("rule-list x --out o --since whenever", "--since"),
        ("rule-list x --out o --tagret y", "--target"),
    ],
)
def test_wrong_use_exits_with_2(arguments, message):
    done = cli(*arguments.split())
    assert done.exit_code == 2
    assert message in done.output
