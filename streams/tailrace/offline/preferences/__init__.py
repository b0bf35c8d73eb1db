"""Methods for rows that each rank the same labels. `y` has a column for each label, and lower is better."""

from tailrace.offline.preferences.ranker import NeighbourRanker
from tailrace.offline.preferences.ranks import kendall_tau, preference_matrix
from tailrace.offline.preferences.significance import RankingPermutationTest
from tailrace.offline.preferences.subgroups import Condition, ExceptionalPreferences, Subgroup

__all__ = [
    "Condition",
    "ExceptionalPreferences",
    "NeighbourRanker",
    "RankingPermutationTest",
    "Subgroup",
    "kendall_tau",
    "preference_matrix",
]
