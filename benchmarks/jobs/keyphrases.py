import pandas as pd

from benchmarks.jobs import Run


def _keep_test_phrases(data, work):
    """All 2,000 abstracts give the idf, and the 500 of the test split are scored."""
    table = pd.read_json(data / "jobs/inspec.jsonl.gz", lines=True).drop(columns="tagged")
    table["keyphrases"] = table["keyphrases"].where(table["split"] == "test", None)
    table.to_json(work / "inspec.jsonl", orient="records", lines=True)


def _f1(result):
    rows = [row for row in result["tables"]["quality"] if row["phrases"] == 5]
    return "F1 of five phrases: " + ", ".join(f"{row['method']} {row['f1']:.3f}" for row in rows)


def _keep_recent(table, year, path):
    """Earlier papers gave salience its weights, or helped to choose its terms."""
    table["keywords"] = table["keywords"].where(table["time"] >= str(year), None)
    table.to_json(path, orient="records", lines=True)


def _join_vis(data, work):
    papers, abstracts = (pd.read_json(data / f"ieee-vis{part}.jsonl.gz", lines=True) for part in ("", "-abstracts"))
    table = papers.merge(abstracts, on="id")
    _keep_recent(table[table["keywords"].map(len) > 0].copy(), 2018, work / "vis.jsonl")


def _copy_wos(data, work):
    _keep_recent(pd.read_json(data / "wos-management.jsonl.gz", lines=True), 2019, work / "wos.jsonl")


_INSPEC = "{work}/inspec.jsonl --text title,abstract --gold keyphrases"
RUNS = [
    Run("Inspec", _INSPEC, _keep_test_phrases, _f1),
    Run("IEEE VIS", "{work}/vis.jsonl --text title,abstract --gold keywords", _join_vis, _f1),
    Run("Web of Science titles", "{work}/wos.jsonl --text title --gold keywords", _copy_wos, _f1),
    Run("Inspec, rake", f"{_INSPEC} --extractor rake", _keep_test_phrases, _f1),
]
