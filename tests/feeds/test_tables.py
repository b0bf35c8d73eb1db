"""Alerts, dead letters and jobs, as every node keeps them."""

import os
import signal
import subprocess
import sys
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import NotFound
from tailrace.core.records import Message, Record
from tailrace.jobs.announcements import Announcer
from tailrace.runtime.envelopes import DeadLetter, RecordAddress
from tailrace_services.feeds import feed, jobs
from tailrace_services.feeds.alerts import Alerts
from tailrace_services.feeds.dead_letters import DeadLetters, Standing, cause_of
from tests.feeds.conftest import PIPELINES
from tests.feeds.support import alert, following, write
from tests.support import Project, wait_for

LETTERS = "tailrace.dead-letters"


def letter(place, pipeline="p", generation=1, original=b"{}", truncated=False):
    at, moment = RecordAddress("theirs", 0, place), "2026-03-01T00:00:00Z"
    reason = f"item: expected text, got [{place}]" if place % 3 else "user: is missing"
    fields = (reason, reason[:4], moment, at, "theirs", "", original, None, {}, truncated)
    return Message(LETTERS, msgspec.json.encode(DeadLetter("id", pipeline, generation, *fields)), pipeline.encode())


def test_one_rare_alert_is_found_behind_thousands_and_goes_when_it_expires(project, monkeypatch):
    monkeypatch.setattr(feed, "_CHECK_SECONDS", 0)
    noise = [alert(str(number), pipeline="q") for number in range(6000)]
    write(project.broker, [alert("stop", "halted"), Message("tailrace.alerts", b"not ours"), *noise])
    with following(Alerts(project.broker, "tailrace.alerts")) as alerts:
        assert alerts.count(None, None) == {"halted": 1, "performance_drift": 6000}
        assert (
            [each.id for each in alerts.find(types=["halted"])] == [each.id for each in alerts.find(["p"])] == ["stop"]
        )
        assert [each.id for each in alerts.find(before=12, limit=2)] == ["8", "9"]
        assert [each.id for each in alerts.find(after=12, limit=2)] == ["11", "12"]
        project.broker.trim(("tailrace.alerts", 0), 1)
        wait_for(lambda: not alerts.find(["p"]), 20)


def test_one_pipelines_letters_do_not_push_out_anothers(project):
    whole = b'{"name": "Jos\\u00e9", "pad": "' + b"x" * 5000 + b'", "end": "100%_"}'
    write(
        project.broker, [letter(0, original=whole), *map(letter, range(1, 9)), *(letter(n, "q") for n in range(1200))]
    )
    standing = Standing("p", 1, 0, 9)
    with following(DeadLetters(project.broker, LETTERS)) as letters:
        assert (letters.count_open(standing), letters.count_open(Standing("q", 1, 0, 1200))) == (9, 1200)
        page = letters.page(standing, "open", "user: is missing", "", -1, None, 2)
        assert page.causes == [("item: expected text, got …", 6), ("user: is missing", 3)]
        assert (page.total, [each.first_input.offset for each in page.letters]) == (3, [3, 6])
        for search, total in {"JOSÉ": 1, "%_": 1, "theirs:0:7": 1, "EXPECTED": 6, "' OR 1 --": 0}.items():
            assert letters.page(standing, "open", None, search, -1, None, 5).total == total, search
        assert letters.whole(standing, 0).record.endswith('x", "end": "100%_"}')
        with pytest.raises(NotFound):
            letters.whole(standing, 9)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 2), st.booleans())), st.integers(0, 12), st.integers(1, 4))
def test_pages_hold_each_record_once_in_the_state_of_its_latest_letter(written, tried, size):
    letters = DeadLetters(None, LETTERS)
    letters.loaded.set()
    values = [letter(place, "p", generation, truncated=large).value for place, generation, large in written]
    letters._take([Record(LETTERS, 0, offset, 0, b"p", value) for offset, value in enumerate(values)])
    latest = {each[:2]: (offset, each[2]) for offset, each in enumerate(written)}
    still_open = {at for (_, generation), (at, large) in latest.items() if generation == 2 and (large or at >= tried)}
    for state, wanted in (("open", still_open), ("resolved", {at for at, _ in latest.values()} - still_open)):
        found, before = [], None
        while page := letters.page(Standing("p", 2, tried, 0), state, None, "", -1, before, size).letters:
            found, before = page + found, page[0].offset
        assert [(each.offset, each.state) for each in found] == [(offset, state) for offset in sorted(wanted)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("t: '1/2' is no time (a.csv, line 2)", 't: "it\'s" is no time (b.csv, line 31)'),
        ("t: got 5, but expected text", "t: got {'a': [1]}, but expected text"),
        ("t: is missing (event 1 of the record's 3, and 1 more)", "t: is missing"),
        ("not JSON: invalid character (byte 7)", "not JSON: invalid character (byte 12)"),
    ],
)
def test_reasons_that_differ_only_in_their_values_are_one_cause(one, other):
    assert cause_of(one, "t") == cause_of(other, "t") != cause_of(other.replace("t", "u"), "u")


SLEEPER = """
import sys, time
from pathlib import Path
from tailrace.jobs import announcements
from tailrace.runtime.config.settings_file import read_settings
announcements._PULSE_SECONDS = 0.1
with announcements.Announcer(read_settings(Path("tailrace.yaml")), sys.argv[1], "in", Path("out"), print):
    print(flush=True)
    time.sleep(120)
"""


def test_a_terminated_run_is_stopped_a_killed_one_is_lost_and_a_slow_one_is_neither(project, monkeypatch):
    monkeypatch.setattr(jobs, "LOST_SECONDS", 2)
    Project(project.folder, {"pipelines": PIPELINES})
    runs = {
        name: subprocess.Popen([sys.executable, "-c", SLEEPER, name], cwd=project.folder, stdout=subprocess.PIPE)
        for name in ("slow", "terminated", "killed")
    }
    try:
        for process in runs.values():
            process.stdout.readline()
        runs["terminated"].terminate()
        runs["killed"].kill()
        wanted = {"slow": "started", "terminated": "stopped", "killed": "lost"}
        with following(jobs.Jobs(project.broker, "tailrace")) as listed:
            wait_for(lambda: {run.job: run.status for run in listed.latest(10)} == wanted, 30)
        assert runs["terminated"].wait() == 128 + signal.SIGTERM
    finally:
        for process in runs.values():
            process.kill()
            process.communicate()


def test_a_folder_that_an_unannounced_run_has_replaced_is_overwritten(project):
    (result := project.folder / "result.json").touch()
    document = {"summary": "Done.", "headline": None, "leaders": [], "notes": ["Mind."], "warnings": ["Gaps."]}
    with Announcer(project.settings, "rule-list", "in", project.folder, pytest.fail) as announcer:
        announcer.finish(document, os.urandom(2 << 20).hex())
    with following(jobs.Jobs(project.broker, "tailrace")) as listed:
        (run,) = listed.latest(10)
        assert (run.notes, run.has_report, run.overwritten) == (["Mind.", "Gaps."], False, False)
        os.utime(result, (time.time() + 5,) * 2)
        assert listed.latest(10)[0].overwritten
