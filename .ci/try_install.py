"""Install Tailrace as a stranger would, outside the checkout, and run the demo, the main job and a guide.

python .ci/try_install.py [PYTHON]
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))
from rig.guide import DOCS, follow  # noqa: E402

PATIENCE_SECONDS = 420
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@contextmanager
def serving(*arguments: str, until: str) -> Iterator[str]:
    """Start a command, yield its URL once it prints `until`, and stop it with Ctrl-C."""
    command = ["env/bin/tailrace", *arguments, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
    ) as node:
        watchdog = threading.Timer(PATIENCE_SECONDS, os.killpg, (node.pid, signal.SIGKILL))
        watchdog.start()
        try:
            printed = ""
            while until not in printed and (line := node.stdout.readline()):
                printed += line
            if until not in printed:
                sys.exit(f"tailrace {arguments[0]} did not start:\n{printed}")
            yield re.search(r"http://127\.0\.0\.1:\d+", printed)[0]
        finally:
            node.send_signal(signal.SIGINT)
            rest = node.stdout.read()
            watchdog.cancel()
    if node.returncode or "Traceback" in printed + rest:
        sys.exit(f"tailrace {arguments[0]} did not stop cleanly:\n{printed}{rest}")


def try_it(name: str) -> None:
    with serving("demo", until="Ctrl-C stops") as url:
        pipelines = json.load(fetch(f"{url}/v1/pipelines"))["pipelines"]
        assert len(pipelines) == 4, pipelines
        assert all(each["events"] and each["state"] == "ready" for each in pipelines), pipelines
        assert b"Tailrace" in fetch(url).read()
    Path(name).mkdir()
    Path("clicks.csv").write_text("user,item\nann,tea\nann,cups\nbob,tea\n")
    config = ["-c", f"{name}/tailrace.yaml"]
    subprocess.run(["env/bin/tailrace", "init", *config], check=True)
    with serving("run", *config, until="Leading") as url:
        subprocess.run(["env/bin/tailrace", "send", "shop", "clicks.csv", "--wait", *config], check=True)
        assert json.load(fetch(f"{url}/v1/pipelines/shop/recommendations?user=bob"))["items"] == ["cups"]
    Path(name, "guide").mkdir()
    follow(DOCS / "guides" / "forecast.md", Path(name, "guide"), Path("env/bin").absolute())
    print(f"Installed from the {name}: the demo, the main job and a guide run.", flush=True)


def main(python: str) -> None:
    subprocess.run([python, "-m", "venv", "env"], check=True)
    pip = ["env/bin/python", "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
    subprocess.run([*pip, "install", "--constraint", ROOT / "constraints.txt", *Path().glob("*.whl")], check=True)
    try_it("wheel")
    subprocess.run([*pip, "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}"], check=True)
    try_it("repository")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
