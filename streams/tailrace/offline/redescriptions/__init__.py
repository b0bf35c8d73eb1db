"""Finds sets of rows that a rule in each of several views describes."""

from tailrace.offline.redescriptions.conditions import Condition
from tailrace.offline.redescriptions.miner import Redescription, RedescriptionMiner

__all__ = ["Condition", "Redescription", "RedescriptionMiner"]
