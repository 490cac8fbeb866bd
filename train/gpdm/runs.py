"""From series with gaps to the complete, unbroken runs of rows that the likelihood needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from rollcast.runtime.errors import RollcastError

from ..dataset import evenly

BRIDGED_ROWS = 4  # longer gaps in all targets end a run
SHORTEST_RUN = 4
FEWEST_ROWS = 12
_CHUNK = 16_384  # rows of a delay embedding that are held at once


@dataclass(frozen=True)
class Runs:
    values: np.ndarray  # (rows, columns): all runs end to end, with gaps filled and wild values clipped
    missing: np.ndarray  # (rows, columns), true where a value was filled in
    levels: (
        np.ndarray
    )  # (rows, columns), the part of `values` that belongs to the series and not to its motion
    lengths: list[int]

    @property
    def motion(self) -> np.ndarray:
        return self.values - self.levels

    @property
    def longest_window(self) -> int:
        """Half the length of the run that holds the median row, so that most rows end a whole window."""
        return int(np.median(np.repeat(self.lengths, self.lengths))) // 2


def cut_runs(
    series: list[np.ndarray], targets: list[int], controls: list[int], most: int | None = None
) -> Runs:
    """With `most`, only the last so many rows are kept."""
    pieces, owners = [], []
    for owner, rows in enumerate(series):
        read = np.flatnonzero(~np.isnan(rows[:, targets]).all(1))
        for run in np.split(read, np.flatnonzero(np.diff(read) > BRIDGED_ROWS + 1) + 1):
            if len(run) and run[-1] + 1 - run[0] >= SHORTEST_RUN:
                pieces.append(rows[run[0] : run[-1] + 1])
                owners.append(owner)
    if most is not None:
        room = most - np.cumsum([0, *map(len, pieces[:0:-1])])[::-1]
        kept = [k for k in range(len(pieces)) if room[k] >= SHORTEST_RUN]
        pieces, owners = [pieces[k][-room[k] :] for k in kept], [owners[k] for k in kept]
    lengths = [len(piece) for piece in pieces]
    if sum(lengths) < FEWEST_ROWS:
        raise RollcastError(
            f"too few rows to train a GPDM: it needs {FEWEST_ROWS} to fit on, in runs of {SHORTEST_RUN} "
            f"or more, and has {sum(lengths)}; give more data, or resample to close the gaps"
        )
    values = _fill(np.concatenate([_bridge(piece) for piece in pieces]))
    levels = _levels(values, np.repeat(owners, lengths))
    levels[:, controls] = 0.0
    return Runs(_clip_wild(values - levels) + levels, np.isnan(np.concatenate(pieces)), levels, lengths)


def _bridge(rows: np.ndarray) -> np.ndarray:
    """Interpolate the values that lie within a few rows of a reading of their column."""
    if not np.isnan(rows).any():
        return rows
    return pd.DataFrame(rows).interpolate(limit=BRIDGED_ROWS, limit_direction="both").to_numpy()


def _fill(values: np.ndarray) -> np.ndarray:
    """Fill what is still missing by regression on the other columns."""
    missing = np.isnan(values)
    values = np.where(missing, 0.0, values)
    for _ in range(10 if missing.any() else 0):
        precision = np.linalg.inv(values.T @ values / len(values) + 0.05 * np.eye(values.shape[1]))
        for column in np.flatnonzero(missing.any(0)):
            rows = missing[:, column]
            values[rows, column] -= values[rows] @ precision[column] / precision[column, column]
    return values


def _levels(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each series' median, in the columns where series lie far apart and each moves little.

    Latents would be spent on telling those series apart. The residual process carries the level instead.
    """
    medians = pd.DataFrame(values).groupby(owners).transform("median").to_numpy()
    apart = medians.std(0) > 3 * np.abs(values - medians).mean(0)
    return medians * apart


def _clip_wild(values: np.ndarray) -> np.ndarray:
    """Bring in values that lie more than the usual range outside that range."""
    low, high = np.quantile(values, [0.01, 0.99], axis=0)
    reach = np.where(high > low, high - low, np.inf)
    return np.clip(values, low - reach, high + reach)


def ages(lengths: list[int]) -> np.ndarray:
    """For each row, how many rows of its run come before it."""
    return np.concatenate([np.arange(length) for length in lengths])


def principal_latents(values: np.ndarray, lengths: list[int], span: int, most: int) -> np.ndarray:
    """Principal components, at unit variance, of each row with the `span - 1` before it.

    This delay embedding lets a few columns, or one, show a state of more dimensions. Components without
    variance are left out.
    """
    values, age, rows = values / np.maximum(values.std(0), 1e-9), ages(lengths), np.arange(len(values))

    def embedded(ends: np.ndarray) -> np.ndarray:
        return values[ends[:, None] - np.minimum(np.arange(span), age[ends, None])].reshape(len(ends), -1)

    sample = embedded(evenly(rows, _CHUNK))
    if sample.std(0).max() < 1e-6:
        return np.zeros((len(values), 1))
    pca = PCA(min(most, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    scores = np.concatenate([pca.transform(embedded(rows[at : at + _CHUNK])) for at in rows[::_CHUNK]])
    spread = scores.std(0)
    kept = spread > 1e-4 * spread[0]
    return scores[:, kept] / spread[kept]
