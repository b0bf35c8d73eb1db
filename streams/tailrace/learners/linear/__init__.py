"""A compiled scaler with linear or logistic regression."""

from tailrace.learners.linear.model import Linear
from tailrace.learners.linear.tuned import TunedLinear

__all__ = ["Linear", "TunedLinear"]
