import pytest
from hypothesis import HealthCheck, settings

from benchmarks.local_kafka import local_kafka
from tests.tools import require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kafka():
    require("java")
    require("mvn")
    with local_kafka() as broker:
        yield broker


@pytest.fixture(params=["embedded", "kafka"])
def either_broker(request):
    """The Kafka fixture, or None for the embedded broker."""
    return request.getfixturevalue("kafka") if request.param == "kafka" else None
