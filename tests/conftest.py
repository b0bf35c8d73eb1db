import pytest
from hypothesis import HealthCheck, settings

from rig.local_kafka import local_kafka
from tests.tools import require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

SLOW_PLACES = (
    "tests/changes/test_postgres.py",
    "tests/cluster/",
    "tests/contract/test_plugins.py",
    "tests/crash/",
    "tests/deploy/",
    "tests/docs/test_guides.py::test_a_guide",
    "tests/jobs/",
    "tests/python/",
    "tests/releases/test_promises.py::test_its_journals_alone",
    "tests/service/test_api.py::test_schemathesis",
    "tests/service/test_commands.py",
    "tests/console/test_demo.py",
)
SLOW_FIXTURES = {"kafka", "browser", "continuations", "sentence_model"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: `make test-quick` leaves it out")


def pytest_itemcollected(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if (
        item.nodeid.startswith(SLOW_PLACES)
        or SLOW_FIXTURES.intersection(item.fixturenames)
        or params.get("either_broker") == "kafka"
        # Of each kind's cases, the quick tests take the one that the crash suite takes.
        or not getattr(params.get("case"), "crash", True)
    ):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def kafka():
    require("java")
    require("mvn")
    with local_kafka({"log.initial.task.delay.ms": 0, "log.retention.check.interval.ms": 1000}) as broker:
        yield broker


@pytest.fixture(params=["embedded", "kafka"])
def either_broker(request):
    """The Kafka fixture, or None for the embedded broker."""
    return request.getfixturevalue("kafka") if request.param == "kafka" else None
