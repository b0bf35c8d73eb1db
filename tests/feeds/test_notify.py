"""Webhooks, against a receiver on this machine."""

import asyncio
import base64
import hashlib
import hmac
import json
import threading
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest

from tailrace.core.errors import SettingsError
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.storage.store import Store
from tailrace_services.feeds.alerts import Alerts
from tailrace_services.notify import courier
from tests.feeds.conftest import PIPELINES
from tests.feeds.support import Receiver, alert, following, write
from tests.support import wait_for


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_PAUSE", 0.05)
    monkeypatch.setattr(courier, "_LOOK_SECONDS", 0.02)
    with Receiver() as receiver:
        yield receiver


@contextmanager
def delivering(project, receiver, **more):
    settings = parse_settings({"pipelines": PIPELINES, "notify": [{"url": receiver.url, **more}]}, project.folder)
    stopping = threading.Event()

    async def run():
        task = asyncio.create_task(one.run(lambda: True))
        await asyncio.to_thread(stopping.wait)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    with following(Alerts(project.broker, "tailrace.alerts")) as alerts:
        (one,) = courier.couriers_of(settings, Store(settings), alerts)
        one.enrol(project.broker)
        (thread := threading.Thread(target=asyncio.run, args=(run(),))).start()
        try:
            yield one
        finally:
            stopping.set()
            thread.join()


def test_it_begins_with_new_alerts_filters_them_and_goes_on_after_a_restart(project, receiver):
    write(project.broker, [alert("before")])
    chosen = {"types": ["halted", "performance_drift"], "pipelines": ["p"]}
    with delivering(project, receiver, **chosen):
        write(project.broker, [alert("a"), alert("b", "promoted"), alert("c", pipeline="q"), alert("d", "halted")])
        wait_for(lambda: len(receiver.taken) == 2, 20)
        receiver.answer = 500
        write(project.broker, [alert("e")])
        wait_for(lambda: len(receiver.tried) > 2, 20)
    write(project.broker, [alert("while-away", pipeline="q")])
    receiver.answer = 200
    with delivering(project, receiver):
        wait_for(lambda: len(receiver.taken) == 4, 20)
    assert receiver.ids() == ["a", "d", "e", "while-away"]


def test_a_receiver_that_refuses_and_hangs_is_tried_less_and_less_and_gets_all(project, receiver, monkeypatch, caplog):
    receiver.answer = 403
    with delivering(project, receiver) as one:
        write(project.broker, [alert("a"), alert("b")])
        wait_for(lambda: len(receiver.tried) >= 4, 20)
        assert one.waiting == 2
        monkeypatch.setattr(courier, "ANSWER_SECONDS", 0.5)
        receiver.answer, tried = None, len(receiver.tried)
        wait_for(lambda: len(receiver.tried) > tried, 20)
        receiver.answer = 200
        wait_for(lambda: one.outcomes["delivered"] == 2 and not one.waiting, 20)
    assert list(dict.fromkeys(receiver.ids())) == ["a", "b"]
    for number, (earlier, later) in enumerate(pairwise(receiver.tried[:5])):
        assert later - earlier >= 0.05 * 2**number
    assert caplog.text.count("status 403") == 1
    assert "a-secret-path" not in caplog.text


def test_the_receivers_own_pause_and_the_rate_are_kept(project, receiver):
    receiver.answer, receiver.headers = 429, {"retry-after": "1"}
    with delivering(project, receiver, per_minute=3) as one:
        write(project.broker, map(alert, "abcde"))
        wait_for(lambda: receiver.tried, 20)
        receiver.answer = 200
        wait_for(lambda: one.waiting == 3, 20)
        with pytest.raises(TimeoutError):
            wait_for(lambda: len(receiver.tried) > 3, 0.5)
    assert receiver.tried[1] - receiver.tried[0] >= 1


@pytest.mark.parametrize("secret", ["k" * 24, f"whsec_{base64.b64encode(b'k' * 24).decode()}"])
def test_a_slack_message_is_signed_and_its_text_stays_text(project, receiver, secret):
    with delivering(project, receiver, format="slack", secret=secret):
        write(project.broker, [alert("line\nbreak é", message="<!channel> <http://x|*win*> &lt; " + "x" * 50_000)])
        ((headers, body),) = wait_for(lambda: receiver.taken, 20)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert base64.b64decode(headers["webhook-signature"][3:]) == hmac.new(b"k" * 24, signed, hashlib.sha256).digest()
    message = json.loads(body)
    assert message["text"].startswith(
        "Performance drift in p at 2026-03-01T00:00:00Z: a subject\n&lt;!channel&gt; &lt;http://x|*win*&gt; &amp;lt;"
    )
    assert message["mrkdwn"] is False
    assert len(message["text"]) < 4000


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"url": "hooks.example/a-secret-path"}, r"notify\[0\].url: expected an address that begins with http"),
        ({"url": ""}, r"notify\[0\].url: expected an address"),
        ({"types": ["halt"]}, "did you mean 'halted'"),
        ({"types": []}, r"notify\[0\].types"),
        ({"pipelines": ["r"]}, "'r' is not known"),
        ({"format": "teams"}, "expected one of: json, slack"),
        ({"secret": "whsec_not base 64 at all"}, r"notify\[0\].secret"),
    ],
)
def test_bad_settings_are_named_without_the_address(tmp_path, given, fault):
    receivers = [{"url": "http://127.0.0.1/a-secret-path", **given}]
    with pytest.raises(SettingsError, match=fault) as refusal:
        parse_settings({"pipelines": PIPELINES, "notify": receivers}, tmp_path)
    assert "a-secret-path" not in str(refusal.value)


def test_a_type_of_a_kind_that_no_pipeline_has_yet_is_allowed(tmp_path):
    receivers = [{"url": "http://127.0.0.1/hook", "types": ["emerging"]}]
    assert parse_settings({"pipelines": PIPELINES, "notify": receivers}, tmp_path).secrets() == [receivers[0]["url"]]
