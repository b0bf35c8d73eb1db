"""Each guide is followed to its end, and must print what it shows."""

import sys
from pathlib import Path

import pytest

from rig.guide import DOCS, follow
from tests.tools import require

PROGRAMS = Path(sys.executable).parent


@pytest.mark.parametrize("page", sorted(DOCS.glob("guides/*.md")), ids=lambda page: page.stem)
def test_a_guide_works_as_written(page, tmp_path):
    require("curl")
    follow(page, tmp_path, PROGRAMS, seconds=240)


def test_the_walk_from_a_topic_works_as_written(kafka, tmp_path):
    for program in ("kcat", "curl"):
        require(program)
    follow(DOCS / "getting-started.md", tmp_path, PROGRAMS, {"localhost:9092": kafka.address}, seconds=240)


@pytest.mark.parametrize(
    ("command", "complaint"), [("cat a.txt", None), ("echo two", "two"), ("cat a.txt; false", "ended with 1")]
)
def test_a_page_that_is_wrong_fails(tmp_path, command, complaint):
    page = tmp_path / "page.md"
    page.write_text(f"```ini\n# a.txt\nit's one\n```\n\n```sh\n{command}\n```\n\n```text\n... it's one\n```\n")
    if complaint is None:
        follow(page, tmp_path, PROGRAMS)
        assert (tmp_path / "a.txt").read_text() == "# a.txt\nit's one\n"
    else:
        with pytest.raises(AssertionError, match=complaint):
            follow(page, tmp_path, PROGRAMS)
