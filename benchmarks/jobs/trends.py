import pandas as pd

from benchmarks.jobs import Run


def _keep_2018(data, work):
    posts = pd.read_json(data / "jobs/conference-posts.jsonl.gz", lines=True)
    posts[posts["event"] == 2018].to_json(work / "2018.jsonl", orient="records", lines=True)


def _tags(result):
    return "tags: " + ", ".join(row["tag"] for row in result["tables"]["tags"])


_COLUMNS = "--tags hashtags --time hour"
RUNS = [
    Run(
        "useR! 2018 against 2019",
        f"{{data}}/jobs/conference-posts.jsonl.gz {_COLUMNS} --period year",
        describe=lambda result: result["headline"]["measured"],
    ),
    Run(
        "rstats in 2018",
        f"{{work}}/2018.jsonl {_COLUMNS} --tag rstats --link-weight 0 --min-posts 1",
        _keep_2018,
        _tags,
    ),
]
