"""The causes of an outcome, among columns that are fixed in stages."""

from tailrace.offline.causes.controls import ProcessCauses
from tailrace.offline.causes.network import StagedNetwork

__all__ = ["ProcessCauses", "StagedNetwork"]
