"""A regressor and a classifier for tables, which need no settings and no preprocessing."""

from tailrace.learners.tabular.auto import AutoClassifier, AutoRegressor

__all__ = ["AutoClassifier", "AutoRegressor"]
