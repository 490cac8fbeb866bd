"""Which rows of a table a model was trained on.

Dates tell by themselves. An index does not, since another file may count from zero again, so the spec
also keeps two checksums of each such series: weighted means of its first and its last rows.
"""

from typing import TYPE_CHECKING

import numpy as np

from rollcast.runtime.layout import Layout
from rollcast.runtime.spec import Spec

if TYPE_CHECKING:
    from rollcast.tables import Series, Table

_RUN = 32  # rows in a checksum
_ROUNDING = 1e-3  # of the series' spread, by which a copy with fewer digits may move a checksum


def marks(table: "Table") -> dict[str, list[float]]:
    """The checksums of a training table, for `Spec.marks`."""
    if table.layout.clock.dated:
        return {}
    totals = {series.name: _totals(series, table.layout) for series in table.series}
    return {
        name: [float(_checksums(part, len(part))[0]) for part in (rows[:_RUN], rows[-_RUN:])]
        for name, rows in totals.items()
    }


def seen_rows(spec: Spec, series: "Series") -> range:
    """The rows of the series that training saw. The range may reach beyond either end."""
    if series.name not in spec.seen:
        return range(0)
    first, last = spec.seen[series.name]
    if spec.clock.dated:
        ticks = spec.clock.ticks(series.times)
        found = np.flatnonzero((first <= ticks) & (ticks <= last))
        return range(found[0], found[-1] + 1) if len(found) else range(0)
    rows = range(series.row_at(first), series.row_at(last) + 1)
    if series.name not in spec.marks:
        return rows
    return _by_checksums(_totals(series, spec), rows, spec.marks[series.name])


def _by_checksums(totals: np.ndarray, rows: range, marks: list[float]) -> range:
    """`rows` if the readings there are training's, else wherever those have moved to, else nothing."""
    run, spread = min(_RUN, len(rows)), totals.std()
    if len(totals) < run:
        return rows
    found, places = _checksums(totals, run), list(zip((rows.start, rows.stop - run), marks, strict=True))
    errors = [abs(found[row] - mark) for row, mark in places if 0 <= row < len(found)]
    if errors and min(errors) <= _ROUNDING * spread:
        return rows
    for row, mark in places:
        matches = np.flatnonzero(np.isclose(found, mark, rtol=1e-14, atol=1e-10 * spread))
        if len(matches) == 1:
            return range(rows.start + matches[0] - row, rows.stop + matches[0] - row)
    return range(0) if errors else rows


def _totals(series: "Series", layout: Layout) -> np.ndarray:
    return np.nansum(series.values[:, layout.positions(layout.targets)], 1)


def _checksums(totals: np.ndarray, run: int) -> np.ndarray:
    """One for each run of rows. Irrational weights keep runs of whole numbers apart."""
    weights = np.log(np.arange(run) + np.pi)
    return np.correlate(totals, weights / weights.sum())
