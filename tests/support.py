"""`Feed` drives the real processor in memory. `Project` runs a whole node."""

from pathlib import Path

from rig.harness import Project, running_node, wait_for
from tailrace.sdk.testing.feed import WRITTEN, Feed

__all__ = ["WRITTEN", "Feed", "Project", "install_kind", "running_node", "wait_for"]

ROOT = Path(__file__).parents[1]


def install_kind(folder, monkeypatch, name, target):
    """Let the processes that a test starts find a kind, as if a package had brought it."""
    (package := folder / "site" / f"{name}-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[tailrace.kinds]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", f"{package.parent}:{ROOT}", prepend=":")
