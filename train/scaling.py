"""Between the table's units and the standardised ones that samplers see. All of it is float64."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from rollcast.runtime.layout import Layout


class Scaling(nn.Module):
    """z = (y - centre) / spread, with ln(y + offset) in place of a target y under `log`."""

    centre: Tensor
    spread: Tensor
    offset: Tensor
    floor: Tensor
    is_target: Tensor
    targets: Tensor
    known: Tensor

    def __init__(self, layout: Layout, log: bool, floored: bool) -> None:
        super().__init__()
        self.log, self.floored, self.has_covariates = log, floored, layout.columns != layout.targets
        for name in ("centre", "spread", "offset", "floor"):
            self.register_buffer(name, torch.zeros(len(layout.columns), dtype=torch.float64))
        self.register_buffer("is_target", torch.tensor([name in layout.targets for name in layout.columns]))
        self.register_buffer("targets", torch.tensor(layout.positions(layout.targets)))
        self.register_buffer("known", torch.tensor(layout.positions(layout.future), dtype=torch.int64))

    def standardise(self, raw: Tensor) -> Tensor:
        """raw: (batch, time, columns). Constants take its rank, which onnxruntime broadcasts fastest."""
        if self.log:
            logged = torch.log(raw + self.offset[None, None])
            raw = torch.where(self.is_target, logged, raw) if self.has_covariates else logged
        return (raw - self.centre[None, None]) / self.spread[None, None]

    def standardise_known(self, raw: Tensor) -> Tensor:
        return (raw - self._of(self.centre, self.known)) / self._of(self.spread, self.known)

    def _of(self, values: Tensor, columns: Tensor) -> Tensor:
        return values.index_select(0, columns)

    def _by_target(self, values: Tensor) -> Tensor:
        return self._of(values, self.targets).unsqueeze(1)

    def restore(self, paths: Tensor, gain: Tensor, shift: Tensor, history: Tensor) -> Tensor:
        """`gain * paths + shift` in the table's units. paths: (horizon, batch, targets, paths)."""
        spread = self._by_target(self.spread)
        values = paths * (gain * spread) + (shift * spread + self._by_target(self.centre))
        if self.log:  # the cap keeps squares and sums of paths finite
            values = torch.exp(values.clamp(-300.0, 300.0)) - self._by_target(self.offset)
            return values.clamp(min=0.0)
        if self.floored:  # unless this very history shows that the series can be negative
            below = (history.index_select(2, self.targets) < 0).double().sum(1).unsqueeze(2)
            return torch.maximum(values, self._by_target(self.floor) - below * 1e38)
        return values

    def restore_moments(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """A normal's moments in the table's units, log-normal under `log`. Each is (n, targets)."""
        spread = self._of(self.spread, self.targets)
        mean, variance = mean * spread + self._of(self.centre, self.targets), variance * spread * spread
        if self.log:
            growth = torch.exp(variance.clamp(max=100.0))
            mean = torch.exp(mean.clamp(-200.0, 200.0)) * torch.sqrt(growth)
            return (mean - self._of(self.offset, self.targets)).clamp(min=0.0), mean * mean * (growth - 1.0)
        return mean, variance


def fit_scaling(layout: Layout, rows: np.ndarray, log: bool) -> Scaling:
    """rows: (rows, columns), those that the model is fitted on. Every column holds a reading."""
    readings = [column[~np.isnan(column)] for column in rows.T]
    floors = [
        0.0 if name in layout.targets and _rests_on_zero(values) else -math.inf
        for name, values in zip(layout.columns, readings, strict=True)
    ]
    scaling = Scaling(layout, log, floored=not log and 0.0 in floors)
    scaling.floor[:] = torch.tensor(floors)
    for column, values in enumerate(readings):
        if log and scaling.is_target[column]:
            scaling.offset[column] = offset = _log_offset(values)
            values = np.log(values + offset)
        centre, spread = values.mean(), values.std()
        if spread <= 1e-14 * abs(centre):  # a constant
            spread = 1e-3 * (abs(centre) or 1.0)
        scaling.centre[column], scaling.spread[column] = centre, spread
    return scaling


def _rests_on_zero(values: np.ndarray) -> bool:
    """Counts, and amounts that are often zero or pile up against it. An unfrozen temperature is neither."""
    piled = np.median(values) < values.mean() < 1.75 * values.std()
    return bool(values.min() >= 0 and (piled or (values == 0).mean() > 0.005 or (values % 1 == 0).all()))


def _log_offset(values: np.ndarray) -> float:
    """A share of the small readings, so that it scales with the unit and keeps zeros near the rest."""
    positive = values[values > 0]
    if not len(positive):
        return 1.0
    return float(np.quantile(positive, 0.05) * (1.0 if len(positive) < len(values) else 0.1))
