"""Hierarchical expert profiles, learned one publication at a time.

The published batch method is `tailrace.learners.experts.batch.BatchProfiler`; it loads scikit-network.
"""

from tailrace.learners.experts.areas import Area, Leaders
from tailrace.learners.experts.coherence import hpmi
from tailrace.learners.experts.network import Publication
from tailrace.learners.experts.profiler import ExpertProfiler
from tailrace.learners.experts.search import Evidence, Expert
from tailrace.learners.experts.shifts import Shift

__all__ = ["Area", "Evidence", "Expert", "ExpertProfiler", "Leaders", "Publication", "Shift", "hpmi"]
