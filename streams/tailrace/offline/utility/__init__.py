"""Regression that maximises a utility, for when the rare extremes matter most."""

from tailrace.offline.utility.regressor import UtilityRegressor
from tailrace.offline.utility.surface import ExtremesUtility, InterpolatedUtility

__all__ = ["ExtremesUtility", "InterpolatedUtility", "UtilityRegressor"]
