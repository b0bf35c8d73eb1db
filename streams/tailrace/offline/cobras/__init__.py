"""Clusters time series by asking whether pairs of them belong together."""

from tailrace.offline.cobras.clusterer import CobrasTS

__all__ = ["CobrasTS"]
