import json
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.jobs import Run

QUERIES, RUN_LENGTH = 100, 20


def _plant(data, work, length=RUN_LENGTH, respell=False):
    """Store the abstracts of 100 to 300 words, and put a run of one into each of some shorter abstracts."""
    table = pd.read_json(data / "jobs/inspec.jsonl.gz", lines=True)[["id", "abstract"]]
    lengths = table["abstract"].str.split().map(len)
    stored, hosts = table[lengths.between(100, 300)], table[lengths.between(50, 99)][:QUERIES]
    random = np.random.default_rng(0)
    queries = []
    for host, source in zip(hosts["abstract"], stored.sample(QUERIES, random_state=0).itertuples(), strict=True):
        ours, theirs = host.split(), source.abstract.split()
        place, start = random.integers(len(ours)), random.integers(len(theirs) - length)
        run = theirs[start : start + length]
        ours[place:place] = [_respelled(run, random)] if respell else run
        queries.append(json.dumps({"id": f"copy-{source.id}", "abstract": " ".join(ours)}))
    stored.to_json(work / "stored.jsonl", orient="records", lines=True)
    (work / "queries.jsonl").write_text("\n".join(queries))


def _respelled(run, random):
    """Hyphenate one pair of words, join another, and break the longest word across lines."""
    longest = max(run, key=len)
    joints = [*random.permutation(["-", "", *[" "] * (len(run) - 3)]), ""]
    text = "".join(word.replace("-", " ") + joint for word, joint in zip(run, joints, strict=True))
    return text.replace(longest, f"{longest[:3]}-\n{longest[3:]}")


def _found(result):
    found = {row["query"] for row in result["tables"]["copies"] if row["query"] == f"copy-{row['source']}"}
    return f"the search found the source of {len(found)} of {QUERIES} runs"


def _pair_answers(data, work):
    table = pd.read_json(data / "jobs/short-answer-reuse.jsonl.gz", lines=True)
    answers = table[table["category"] != "source"]
    pairs = {"query": answers["id"], "source": "orig_task" + answers["task"], "copied": answers["category"] != "non"}
    pd.DataFrame(pairs).to_csv(work / "pairs.csv", index=False)


def _auc(result):
    return "AUC: " + ", ".join(f"{name} {value:.3f}" for name, value in result["details"]["auc"].items())


_SEARCH = "{work}/queries.jsonl --against {work}/stored.jsonl --text abstract"
_plant_respelled = partial(_plant, length=14, respell=True)
RUNS = [
    Run("Inspec", _SEARCH, _plant, _found),
    Run("Inspec, 14 words respelled", _SEARCH, _plant_respelled, _found),
    Run("Inspec, 14 words respelled, peaks only", f"{_SEARCH} --paper", _plant_respelled, _found),
    Run("short answers", "{data}/jobs/short-answer-reuse.jsonl.gz --pairs {work}/pairs.csv", _pair_answers, _auc),
]
