"""Follows a page of the manual as a reader would. It needs only the standard library.

A block that begins with a comment such as `# shop.py` is saved under that name. The `sh` blocks run in one shell.
A `text` block straight after one is what it must print, where `...` stands for anything.
"""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deploy.kafka.broker import free_port

DOCS = Path(__file__).parents[1] / "docs"
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
_NEXT = "--- next block ---\n"


def follow(page: Path, folder: Path, programs: Path, changes: Mapping[str, str] = {}, seconds: float = 600) -> None:
    """`programs` holds `tailrace` and `python`. `changes` are made to the page's text, as is a free port for 8000."""
    text = re.sub(r"(?<=127\.0\.0\.1:)8000|(?<=--port )8000", str(free_port()), page.read_text())
    for old, new in changes.items():
        text = text.replace(old, new)
    script, shown = "", []
    for language, body, output in _BLOCK.findall(text):
        if named := _FILE_NAME.match(body):
            script += f"mkdir -p {Path(named[1]).parent}; printf %s {shlex.quote(body)} > {named[1]}\n"
        elif language == "sh":
            script += f"{body}printf %s {shlex.quote(_NEXT)}\n"
            shown.append((body, output or "..."))
    *printed, _ = _run(script, folder, programs, seconds).split(_NEXT)
    for (commands, wanted), found in zip(shown, printed, strict=True):
        if not _matches(wanted, found):
            raise AssertionError(f"In {page.name},\n\n{commands}\nprinted\n\n{found}\nand not\n\n{wanted}")


def _matches(wanted: str, found: str) -> bool:
    parts = (re.escape(" ".join(part.split())) for part in wanted.split("..."))
    return bool(re.fullmatch(".*".join(parts), " ".join(found.split())))


def _run(script: str, folder: Path, programs: Path, seconds: float) -> str:
    env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}
    with (log := folder / ".printed").open("w") as file:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script], cwd=folder, env=env, stdout=file, stderr=file, process_group=0
        )
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(seconds)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    if shell.wait():
        raise AssertionError(
            f"The commands ended with {shell.returncode}, after printing:\n\n{log.read_text()[-4000:]}"
        )
    return log.read_text()
