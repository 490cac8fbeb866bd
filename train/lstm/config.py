"""The shape of a network, chosen from the options and the fitting rows."""

from dataclasses import dataclass

import numpy as np

from rollcast.runtime.seasons import calendar_periods

from ..dataset import Dataset
from .options import Options

_CYCLES = 42  # of the shortest season that the default window holds
_LONGEST_WINDOW = 10_000
_CONTEXT = 48
_FEWEST_LEADS = 24
_MOST_PEERS = 8
_DAY = 86_400.0


@dataclass(frozen=True)
class Config:
    window: int
    context: int  # the latest rows, which the encoder reads
    horizon: int
    leads: int  # steps ahead that have weights of their own
    seasons: list[int]  # periods, in steps
    waves: list[int]  # periods of the calendar features, in microseconds
    step: int  # in microseconds
    targets: list[int]  # positions among the columns
    known: list[int]
    past: list[int]
    peers: list[int]  # targets that inform one another's forecasts
    encoder_units: int
    encoder_layers: int
    decoder_units: int
    decoder_layers: int
    dropout: float


def choose_config(data: Dataset, options: Options) -> Config:
    layout, longest = data.layout, int((data.splits - data.starts).max())
    room = options.window or min(_LONGEST_WINDOW, longest // 2)
    seasons = [period for period in calendar_periods(layout.clock) if period <= room]
    own = _strongest_period(data, room // 2)
    if own and all(period % own for period in seasons):
        seasons = sorted([own, *seasons])
    window = options.window or min(room, max([2 * _CONTEXT, *(_CYCLES * period for period in seasons[:1])]))
    if seasons and not options.window:
        window = max([window, *(room // period * period for period in seasons[1:] if period > window)])
        window -= window % seasons[0]
    return Config(
        window=int(window),
        context=int(min(_CONTEXT, window)),
        horizon=int(options.horizon),
        leads=int(max(options.horizon, min(_FEWEST_LEADS, longest // 4))),
        seasons=seasons,
        waves=_calendar_waves(layout.clock.seconds, longest),
        step=round((layout.clock.seconds or 0) * 1e6),
        targets=data.targets,
        known=data.known,
        past=layout.positions(layout.past),
        peers=data.targets if 1 < len(data.targets) <= _MOST_PEERS else [],
        encoder_units=options.encoder_units,
        encoder_layers=options.encoder_layers,
        decoder_units=options.decoder_units,
        decoder_layers=options.decoder_layers,
        dropout=options.dropout,
    )


def _calendar_waves(step: float | None, rows: int) -> list[int]:
    """Harmonics of the day, week and year that the step resolves and that the rows repeat often enough."""
    if step is None:
        return []
    cycles = [(_DAY, 3, 3), (7 * _DAY, 3, 3), (365.2425 * _DAY, 2, 2)]  # length, harmonics, repeats needed
    return [
        round(length / harmonic * 1e6)
        for length, harmonics, repeats in cycles
        for harmonic in range(1, harmonics + 1)
        if length / harmonic >= 2 * step and rows * step >= repeats * length
    ]


def _strongest_period(data: Dataset, longest: int) -> int | None:
    """The lag at which the autocorrelation climbs furthest out of a trough, if it climbs clearly."""
    total, weight = np.zeros(longest + 1), np.zeros(longest + 1)
    for rows in sorted(data.fitting, key=len)[-20:]:
        for values in rows[-20 * _LONGEST_WINDOW :, data.targets[:20]].T:
            seen = ~np.isnan(values)
            if seen.sum() > 8 and values[seen].std() > 0:
                times = np.arange(len(values))
                values = values - np.polyval(np.polyfit(times[seen], values[seen], 1), times)
                total += _lagged_products(np.nan_to_num(values) / (values[seen].std() + 1e-12), longest)
                weight += _lagged_products(seen.astype(float), longest)
    if not weight[0]:
        return None
    # Far lags, which few pairs support, fade. So does a multiple of the period beside the period itself.
    correlation = total / (weight + 0.1 * weight[0]) * (1 - 0.1 * np.arange(longest + 1) / (longest + 1))
    climb = correlation - np.minimum.accumulate(correlation)
    best = int(np.argmax(np.where(climb > 0.3, correlation, -1)))
    return best if 1 < best < longest and correlation[best] > 0.4 else None


def _lagged_products(values: np.ndarray, longest: int) -> np.ndarray:
    size = len(values) + longest + 1
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2, size)[: longest + 1]
