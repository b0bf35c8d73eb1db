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


RUNS = [
    Run(
        f"Inspec, {extractor}",
        f"{{work}}/inspec.jsonl --text title,abstract --gold keyphrases --extractor {extractor}",
        _keep_test_phrases,
        _f1,
    )
    for extractor in ("textrank", "rake")
]
