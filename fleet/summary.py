"""What became of each series, as a table and in words."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import read_bytes
from rollcast.tables.words import listed, natural_order

from .folder import Fleet
from .scores import COLUMNS, NUMBERS, Rows

_COLUMNS = ["series", "status", "model", *COLUMNS, "note"]


@dataclass(repr=False)
class FleetRun:
    fleet: Fleet
    status: dict[str, str] = field(default_factory=dict)  # by series: trained, unchanged, failed or waiting
    failures: dict[str, str] = field(default_factory=dict)  # why, by series

    @property
    def summary_path(self) -> Path:
        return self.fleet.folder / "summary.csv"

    def check_summary_path(self) -> None:
        path = self.summary_path
        if path.exists() and ",".join(_COLUMNS[:4]).encode() not in read_bytes(path)[:40].replace(b";", b","):
            raise RollcastError(f"{path} is no fleet's summary, and would be replaced: name another folder")

    def summary(self) -> pd.DataFrame:
        """A row for each series and target. A series that only an earlier table had is "kept"."""
        names = sorted({*self.status, *self.fleet}, key=natural_order)
        rows = [row for name in names for row in self._rows(name)]
        return pd.DataFrame(rows, columns=_COLUMNS).astype(
            {"forecasts": "Int64"} | dict.fromkeys(NUMBERS, float)
        )

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{count:,} {status}" for status, count in sorted(Counter(self.status.values()).items())
        )
        lines, scored = [f"{len(self.status):,} series: {counts}"], self.summary().dropna(subset="crps")
        if len(scored):
            lost = scored.loc[scored["loses_to"] != "", "series"].unique().tolist()
            lines.append(
                f"The 90% intervals held {scored['coverage_90'].median():.1%} in the median backtest."
            )
            lines.append(
                f"The model LOSES to a baseline on {len(lost):,} series: {listed(list(map(repr, lost)))}."
                if lost
                else "No model loses to a baseline."
            )
        return "\n".join(lines)

    def _rows(self, name: str) -> Rows:
        """If this run gave the series no model, an earlier one still stands."""
        record = self.fleet.records.get(name)
        row = {
            "series": name,
            "status": self.status.get(name, "kept"),
            "model": self.fleet[name].name if record else None,
            "note": self.failures.get(name, record.note if record else ""),
        }
        return [row | scores for scores in record.scores] if record and record.scores else [row]
