"""Policies learned from comparisons of actions."""

from tailrace.offline.policy.iteration import PolicyIteration
from tailrace.offline.policy.rankers import DyadRanker, PairwiseRanker
from tailrace.offline.policy.simulators import Pendulum, Simulator, Therapy

__all__ = ["DyadRanker", "PairwiseRanker", "Pendulum", "PolicyIteration", "Simulator", "Therapy"]
