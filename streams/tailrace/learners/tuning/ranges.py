"""The values that a setting may take, mapped to and from the interval [0, 1] in which the search moves."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Real:
    """Any number from `low` to `high`.

    >>> Real(0, 10).value(0.25), Real(0, 10).position(5)
    (2.5, 0.5)
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError(f"low ({self.low}) must be less than high ({self.high}), and both must be finite")

    def value(self, position: float) -> float:
        """Return the setting at a position between 0 and 1."""
        return self._clip(self.low + position * (self.high - self.low))

    def position(self, value: float) -> float:
        """Return where a setting lies. One outside the range lies at the nearer end."""
        return (self._clip(value) - self.low) / (self.high - self.low)

    def _clip(self, value: float) -> float:
        return float(min(max(value, self.low), self.high))


@dataclass(frozen=True)
class Log(Real):
    """A positive number of which the order of magnitude matters, such as a learning rate.

    >>> round(Log(0.001, 10).value(0.5), 6)
    0.1
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise ValueError(f"low ({self.low}) must be above 0 on a log scale")

    def value(self, position: float) -> float:
        return self._clip(self.low * math.exp(position * self._span))

    def position(self, value: float) -> float:
        return (math.log(self._clip(value)) - math.log(self.low)) / self._span

    @property
    def _span(self) -> float:
        return math.log(self.high) - math.log(self.low)


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, searched on a log scale if `log` is set.

    >>> Integer(10, 1000, log=True).value(0.5)
    100
    """

    low: int
    high: int
    log: bool = False

    def __post_init__(self) -> None:
        self._scale()
        if self.low != int(self.low) or self.high != int(self.high):
            raise ValueError(f"low ({self.low}) and high ({self.high}) must be whole numbers")

    def value(self, position: float) -> int:
        return round(self._scale().value(position))

    def position(self, value: float) -> float:
        return self._scale().position(value)

    def _scale(self) -> Real:
        return Log(self.low, self.high) if self.log else Real(self.low, self.high)


Range = Real | Log | Integer
