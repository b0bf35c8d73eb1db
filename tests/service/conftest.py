import pytest

from tests.support import Project

POPULAR = {"kind": "recommend", "model": "popular"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"pipelines": {"shop": POPULAR}})
