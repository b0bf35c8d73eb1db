"""Names every job, without importing any."""

import importlib.util
from typing import TYPE_CHECKING, Any

from tailrace.core.errors import TailraceError
from tailrace.core.plugins import find_plugin, load_plugin, package_summary, plugin_names

if TYPE_CHECKING:
    from tailrace.jobs.job import Job

__all__ = ["JOBS", "job_summaries", "load_job", "require_extra"]

_GROUP = "tailrace.jobs"

JOBS = {
    "rule-list": "Say in a few rules where an outcome is likely, or where a pipeline goes wrong",
    "choose-recommender": "Rank the recommend models for a file of interactions",
    "exceptional-preferences": "Find segments that rank things differently from everyone else",
    "ranking-significance": "Test whether features say anything about a ranking",
    "impurity-tree": "Grow a decision tree that changes its measure in lopsided nodes",
    "rare-class-svm": "Classify a rare class, with synthetic rows at its boundary",
    "bag-classifier": "Classify bags of rows, when only whole bags have labels",
    "label-chain": "Predict several labels for each row",
    "label-features": "Rank the features that bear on several labels",
    "redescriptions": "Find rows that a rule in each of several views describes",
    "process-causes": "Find which settings of a process change its outcome",
    "transfer": "Train on a handful of rows by borrowing from related tables",
    "utility-regressor": "Predict numbers when the rare extremes matter most",
    "grouped-stack": "Stack regressors over named groups of columns",
    "preference-policy": "Learn a policy from comparisons of actions",
    "keyphrases": "Extract the key phrases of each document",
    "aspects": "Tag short texts with aspects and sentiment, from seed words",
    "copied-text": "Find runs of text copied between documents",
    "trends": "Find a topic's related tags, influential users and links",
    "author-topics": "Find the topics of texts, by section and by author",
    "embedding-settings": "Choose word2vec's settings for your texts",
    "cluster-series": "Cluster time series from your answers about pairs",
    "ordinal-patterns": "Find readable patterns that tell windows of a signal apart",
    "keystrokes": "Score how erratic key hold times are",
    "gestures": "Trace and classify single-stroke gestures",
    "state-paths": "Find states, and the paths between them, in panel data",
    "pair-subgroups": "Find the kinds of pairs that interact more than chance",
    "graph-regions": "Find connected regions of a graph with unusual counts",
}
"""What Tailrace's own jobs do. A list that asked each job would have to import them all."""


def job_summaries() -> dict[str, str]:
    """Another package's job is described by that package's summary."""
    return JOBS | {name: package_summary(_GROUP, name) for name in plugin_names(_GROUP) if name not in JOBS}


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("pandas", "sklearn"))):
        raise TailraceError("Jobs need pandas and scikit-learn. Install them with: pip install 'tailrace[jobs]'")


def load_job(name: str) -> "Job[Any]":
    find_plugin(_GROUP, name)  # A wrong name is refused before the slow imports.
    require_extra()
    from tailrace.jobs.job import Job

    job: Job[Any] = load_plugin(_GROUP, name, Job)
    return job
