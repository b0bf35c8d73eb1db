"""Probabilistic rule lists, chosen by minimum description length."""

from tailrace.offline.rule_list.classifier import RuleListClassifier
from tailrace.offline.rule_list.items import Item

__all__ = ["Item", "RuleListClassifier"]
