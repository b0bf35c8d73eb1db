from types import SimpleNamespace

import pytest

from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.topics import open_broker, prepare_topics

PIPELINES = {name: {"kind": "recommend", "model": "popular"} for name in "pq"}


@pytest.fixture
def project(tmp_path):
    """Topics on the embedded broker, with no node."""
    settings = parse_settings({"pipelines": PIPELINES}, tmp_path)
    prepare_topics(broker := open_broker(settings), settings, settings.pipelines.values())
    return SimpleNamespace(settings=settings, broker=broker, folder=tmp_path)
