"""`kafka.oauth_cb`, against Apache Kafka's unsigned tokens."""

import sys
import time
from contextlib import closing

import pytest

from rig.local_kafka import USER, unique
from tailrace.brokers.base import Refused, TopicSpec
from tailrace.brokers.kafka import KafkaBroker
from tailrace.core.errors import SettingsError, Unavailable
from tailrace.core.records import Message
from tests.support import Project, wait_for

MODULE = """
import base64, json, time

expiries, outage = [], None

def token(config):
    print("A callback may print.")
    if outage:
        raise OSError(outage)
    subject, seconds = config.split()
    expiries.append(time.time() + float(seconds))
    parts = [{"alg": "none"}, {"sub": subject, "iat": time.time() - 1, "exp": expiries[-1]}]
    coded = [base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in parts]
    return ".".join([*coded, ""]), expiries[-1]

def in_full(config):
    return *token(config), "someone", {"logicalCluster": "c"}

raises = lambda config: 1 / 0
no_expiry = lambda config: "secret"
nothing = lambda config: None
milliseconds = lambda config: ("secret", time.time() * 1000)
lifetime = lambda config: ("secret", 900)
forged = lambda config: ("secret", time.time() + 900)
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / f"{(name := unique('tokens'))}.py").write_text(MODULE)
    return name


def login(kafka, function, seconds=600):
    return {
        "bootstrap.servers": kafka.sasl_address,
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.oauthbearer.config": f"{USER} {seconds}",
        "oauth_cb": function,
    }


def test_a_node_and_its_replica_log_in_with_a_function_beside_the_settings(kafka, tmp_path, module):
    settings = kafka.settings() | {"kafka": login(kafka, f"{module}:in_full")}
    project = Project(tmp_path, settings | {"pipelines": {"p": {"kind": "recommend", "model": "popular"}}})
    with project.node() as node:
        node.wait(lambda: node.http.post("/v1/pipelines/p/events", json={"user": "u", "item": "i"}).is_success)
        assert node.wait_status("p", events=1)["role"] == "leader"
    assert "ERROR" not in node.log()


def test_idle_clients_outlive_their_token_and_a_failed_renewal_is_explained(kafka, tmp_path, module):
    broker = KafkaBroker(login(kafka, f"{module}:token", 4), "t", tmp_path)
    broker.create([TopicSpec(topic := unique("topic"), 1, None, 1000)])
    source = sys.modules[module]
    with closing(broker.writer(topic)) as writer:
        expiry = source.expiries[-1]
        wait_for(lambda: time.time() > expiry)
        assert writer.commit([Message(topic, b"x")]) == 0
    source.outage = "the issuer is away"
    with pytest.raises(Unavailable, match=f"{module}:token raised OSError: the issuer is away"):
        wait_for(lambda: not broker.describe([topic]))
    source.outage = None
    with closing(broker.reader({(topic, 0): 0})) as reader:
        assert wait_for(lambda: reader.poll(0.1))[0].value == b"x"


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        ("token", SettingsError, "expected `module:function`"),
        ("absent_module:token", SettingsError, "No module named 'absent_module'"),
        ("{}:absent", SettingsError, "has no attribute 'absent'"),
        ("{}:expiries", SettingsError, "is not a function"),
        ("{}:raises", Unavailable, "raised ZeroDivisionError"),
        ("{}:no_expiry", Unavailable, r"must return \(token, expiry\)"),
        ("{}:nothing", Unavailable, r"must return \(token, expiry\)"),
        ("{}:milliseconds", Unavailable, "in seconds since 1970"),
        ("{}:lifetime", Unavailable, "in seconds since 1970"),
        ("{}:forged", Refused, "refused the login"),
    ],
)
def test_a_wrong_function_is_explained(kafka, tmp_path, module, function, kind, message):
    with pytest.raises(kind, match=message) as caught:
        KafkaBroker(login(kafka, function.format(module)), "t", tmp_path).describe(["topic"])
    assert (caught.type, "secret" in str(caught.value)) == (kind, False)


def test_a_function_needs_the_mechanism_that_calls_it(kafka, tmp_path, module):
    with pytest.raises(SettingsError, match=r"needs `sasl\.mechanism: OAUTHBEARER`"):
        KafkaBroker(login(kafka, f"{module}:token") | {"sasl.mechanism": "PLAIN"}, "t", tmp_path)
