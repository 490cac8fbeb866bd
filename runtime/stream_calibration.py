"""What a stream learns from its own errors: how wide to make intervals, and how rare a residual is.

Both take `quantiles`, (3, targets): the lower bound, the median and the upper bound of a forecast's paths.
"""

import math
from statistics import NormalDist

import numpy as np

SCORE_LEVEL = 0.9  # of the interval from which a residual's scale is read

_NORMAL = NormalDist()
_SIDE = _NORMAL.inv_cdf((1 + SCORE_LEVEL) / 2)

_WIDTH_STEP = 0.2
_WIDTH_LIMITS = (math.log(0.02), math.log(1e9))
_NARROWEST = 0.02  # of the usual side: paths that all agree still leave some room

_TAIL = 0.05  # the share of residuals that the tail model covers
_NORMAL_EDGE, _NORMAL_EXCESS = 1.96, 0.193  # where a normal tail starts, and its mean relative excess
_FIRST_EXCESS = 0.4  # tails are taken as fairly heavy, like Student's t with 5 degrees, until they show
_MEMORY = 500  # readings
_DRIFT_STEP = 0.2
_ALARM_WEIGHT = 0.25


class Sides:
    """The distances from the median to each bound, kept above zero so that they can scale and divide."""

    def __init__(self, targets: int) -> None:
        self.usual = np.zeros(targets)

    def sides(self, quantiles: np.ndarray) -> np.ndarray:
        """(2, targets)"""
        sides = quantiles[1:] - quantiles[:-1]
        usual = np.maximum(self.usual, sides.max(0))
        return np.maximum(sides, np.where(usual > 0, _NARROWEST * usual, 1e-9 * (1 + np.abs(quantiles[1]))))

    def remember(self, quantiles: np.ndarray, read: np.ndarray) -> None:
        side = np.minimum(
            (quantiles[2] - quantiles[0]) / 2, np.where(self.usual > 0, 10 * self.usual, np.inf)
        )
        self.usual = np.where(read, self.usual + 0.02 * (side - self.usual), self.usual)


class Widths(Sides):
    """Adaptive conformal inference (Gibbs and Candès, 2021), on the logarithm of a factor on the interval.

    A miss adds step x level to it and a hit takes off step x (1 - level). So over n readings, coverage
    is off by the change in that logarithm over step x n, whatever the data does, and bounds stay finite.
    """

    def __init__(self, targets: int) -> None:
        super().__init__(targets)
        self.log_factor = np.zeros(targets)

    def bounds(self, quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = self.sides(quantiles) * np.exp(self.log_factor)
        return quantiles[1] - below, quantiles[1] + above

    def learn(self, quantiles: np.ndarray, reading: np.ndarray, level: float) -> None:
        lower, upper = self.bounds(quantiles)
        missed, read = (reading < lower) | (reading > upper), ~np.isnan(reading + quantiles[1])
        telling = read & (
            missed | (quantiles[0] < quantiles[2])
        )  # a sure zero at night says nothing of the day
        self.log_factor = (self.log_factor + _WIDTH_STEP * telling * (missed - (1 - level))).clip(
            *_WIDTH_LIMITS
        )
        self.remember(quantiles, read)


class Surprise(Sides):
    """Scores a reading so that ordinary ones are distributed like the size of a standard normal draw.

    Each target has two statistics, as on a control chart: its standardised residual, and a moving average
    of those, which shows a drift. The stream tracks where the largest 5% of each begin, and the residual's
    mean excess over that edge. A generalised Pareto tail with that mean tells how rare a value is, however
    far out. The average is of clipped residuals, so its tail stays that of normal data.
    """

    def __init__(self, targets: int) -> None:
        super().__init__(targets)
        self.drift = np.zeros(targets)
        self.count = np.zeros(targets)
        self.edge = np.full((2, targets), _NORMAL_EDGE)
        self.excess = np.full(targets, _FIRST_EXCESS)

    def score(self, quantiles: np.ndarray, reading: np.ndarray, limit: float) -> tuple[float, int | None]:
        """The score and the target that set it, or (0, None) without a reading. Over `limit` is an alarm."""
        error = reading - quantiles[1]
        read = ~np.isnan(error)
        if not read.any():
            return 0.0, None
        residual = np.where(read, _SIDE * error / np.where(error < 0, *self.sides(quantiles)), 0.0)
        tamed = (residual / self.edge[0]).clip(-1, 1) * _NORMAL_EDGE  # so that one spike is no drift
        self.drift += _DRIFT_STEP * read * (tamed - self.drift)
        drift = read * self.drift / math.sqrt(_DRIFT_STEP / (2 - _DRIFT_STEP))
        size = np.abs([residual, drift]) / self.edge
        over = np.maximum(size - 1, 0)
        depth = np.minimum(size, 1) + np.array(
            [_pareto_depth(over[0], self.excess), over[1] / _NORMAL_EXCESS]
        )
        score = _score(float(depth.max()), 2 * int(read.sum()))
        self._learn(size, read, score > limit)
        self.remember(quantiles, read)
        return score, int(np.where(read, depth.max(0), -1).argmax())

    def _learn(self, size: np.ndarray, read: np.ndarray, alarm: bool) -> None:
        """An alarm counts for less: a fault should not hide the next one, yet a lasting change is learned."""
        self.count += read
        rate = read * (_ALARM_WEIGHT if alarm else 1.0) / np.minimum(self.count + 30, _MEMORY)
        beyond = size > 1
        self.edge = np.maximum(self.edge * np.exp(6 * rate * (beyond - _TAIL)), _NORMAL_EDGE / 4)
        change = np.minimum(size[0] - 1, 8 * self.excess) - self.excess
        self.excess = np.maximum(self.excess + beyond[0] * rate / (2 * _TAIL) * change, _NORMAL_EXCESS)


def threshold(alarm_rate: float) -> float:
    """The score above which a reading raises an alarm."""
    return -_NORMAL.inv_cdf(alarm_rate / 2)


def _pareto_depth(over: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """-ln P(excess > over). The shape is 0 at a normal tail's mean, and nears a power law's as it grows."""
    shape = (mean - _NORMAL_EXCESS) / (1 + mean) + 1e-9
    return np.log1p(shape * over / (mean * (1 - shape))) / shape


def _score(depth: float, statistics: int) -> float:
    """The normal size that is as rare as the deepest of so many independent statistics."""
    if depth > 500:  # its chance would underflow, and this is the limit of the lines below
        return math.sqrt(2 * depth)
    chance = _TAIL * math.exp(1 - depth) if depth > 1 else math.erfc(depth * _NORMAL_EDGE / math.sqrt(2))
    return 0.0 if chance >= 1 else abs(_NORMAL.inv_cdf(-math.expm1(statistics * math.log1p(-chance)) / 2))
