import pandas as pd
from gensim.test.utils import datapath

from benchmarks.jobs import Run


def _pairs(data, work):
    """Keep the pairs that people rated 7 or more of 10 in WordSim-353 and SimLex-999, which come with gensim."""
    names = ["word", "related", "rating"]
    files = (datapath(name) for name in ("wordsim353.tsv", "simlex999.txt"))
    rated = pd.concat(pd.read_csv(file, sep="\t", comment="#", names=names) for file in files)
    rated[rated["rating"] >= 7].to_csv(work / "pairs.csv", index=False)


def _describe(result):
    trials = result["tables"]["trials"]
    lines = result["summary"].splitlines()[:3]
    lines += [
        f"{each['on']}: {each['chosen']:.3f} against {each['defaults']:.3f}, winner {each['winner']}"
        for each in result["tables"]["checks"]
    ]
    lines += [
        f"undertrained: rate {each['alpha']}, {each['epochs']} epochs, stability {each['stability']:.3f}"
        for each in trials
        if each["undertrained"]
    ]
    return "\n  ".join(lines)


def _run(label, arguments):
    return Run(label, f"{{data}}/{arguments} --pairs {{work}}/pairs.csv", _pairs, _describe)


RUNS = [
    _run("ACL Anthology", "acl-anthology.jsonl.gz"),
    _run("ACL Anthology, a tenth of the words", "acl-anthology.jsonl.gz --max-words 80000"),
    _run("State of the Union", "state-of-the-union.jsonl.gz"),
    _run(
        "ACL Anthology, with an untrained model and one of one epoch",
        "acl-anthology.jsonl.gz --rates 1e-9,0.1 --epochs 1 --windows 5 --dimensions 100 --no-skip-gram",
    ),
]
