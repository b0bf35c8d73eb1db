"""What the SDK loads, what the example imports, and who may know a kind."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import tailrace.sdk
import tailrace.sdk.testing
from tailrace.kinds import kind_names

ROOT = Path(__file__).parents[2]
# A kind's name in quotes, or in a path or an import under `kinds`.
MENTION = re.compile(r"""(["'])({0})\1|kinds[./]({0})\b""".format("|".join(kind_names("tailrace"))))
PUBLIC = {
    tailrace.sdk: [*tailrace.sdk.__all__, *tailrace.sdk._LAZY],
    tailrace.sdk.testing: tailrace.sdk.testing.__all__,
}
ALLOWED = {
    "services/tailrace_services/python/queries.py": "the client has a typed method for each route",
    "services/tailrace_services/cli/init.py": "the default of --kind",
    "streams/tailrace/jobs/methods/author_topics/run.py": "a column called words",
    "streams/tailrace/jobs/methods/copied_text/run.py": "a column called words",
    "streams/tailrace/jobs/methods/embedding_settings/run.py": "a detail called words",
    "streams/tailrace/jobs/validation.py": "scikit-learn's method predict",
}


def test_importing_the_sdk_loads_no_heavy_library():
    probe = "import sys; from tailrace.sdk import *; print(*{'river', 'numba', 'scipy', 'pandas'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "\n"


def test_every_name_of_the_sdk_exists_and_is_documented():
    manual = (ROOT / "docs" / "sdk.md").read_text()
    for module, names in PUBLIC.items():
        assert [name for name in names if not hasattr(module, name) or f"`{name}`" not in manual] == []


def test_nothing_outside_a_kinds_folder_names_it():
    folders = [ROOT / "streams" / "tailrace", ROOT / "services"]
    files = [path.relative_to(ROOT) for folder in folders for end in ("py", "js") for path in folder.rglob(f"*.{end}")]
    # Algorithms lie below the kinds, which import-linter checks, and have "words" of their own.
    outside = [path for path in files if path.parts[2] not in ("kinds", "learners", "offline")]
    assert {path.as_posix() for path in outside if MENTION.search((ROOT / path).read_text())} == ALLOWED.keys()


def test_the_example_imports_only_the_sdk():
    nodes = [node for path in (ROOT / "examples").rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {
        f"{node.module}.{alias.name}" for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    ours = {name for name in names if name.partition(".")[0] in ("tailrace", "tailrace_services")}
    public = {f"{module.__name__}.{name}" for module, exported in PUBLIC.items() for name in exported}
    assert ours
    assert ours - public == set()
