import tarfile
from pathlib import Path

import pytest
import yaml

from tests.support import Project

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/state.tar.xz"))
assert RELEASES


@pytest.fixture(params=RELEASES, ids=[path.name for path in RELEASES])
def release(request):
    return request.param


@pytest.fixture
def project(release, tmp_path):
    """A folder as the release left it."""
    with tarfile.open(release / "state.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path, yaml.safe_load((tmp_path / "tailrace.yaml").read_text()))
