"""Reading and writing dated documents, and running them through a `words` pipeline."""

import gzip
import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rig.harness import evaluate

ACL = "acl-anthology.jsonl.gz"
Document = dict[str, Any]


def read(file: Path) -> list[Document]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write(file: Path, documents: Iterable[Document]) -> Path:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(f"{json.dumps(document)}\n" for document in documents)
    return file


def published(settings: Mapping[str, Any], documents: Iterable[Document]) -> tuple[dict[str, list[str]], list[Any]]:
    """Return each period's ranking and all the alerts, as `tailrace evaluate` writes them."""
    with tempfile.TemporaryDirectory() as folder:
        source, closes, alerts = (Path(folder, f"{name}.jsonl") for name in ("documents", "closes", "alerts"))
        evaluate({"kind": "words", **settings}, write(source, documents), "--predictions", closes, "--alerts", alerts)
        records, raised = ([json.loads(line) for line in file.read_bytes().splitlines()] for file in (closes, alerts))
    return {record["period"]: [change["word"] for change in record["changes"]] for record in records}, raised
