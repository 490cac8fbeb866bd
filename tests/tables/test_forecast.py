"""From a table to a model's arguments, and from its paths to files."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rollcast.runtime import Forecast, RollcastError, Spec
from rollcast.tables import forecast_table, write_table


class LastValue:
    """Repeats the last reading with seeded noise, and keeps what it was given."""

    def __init__(self, table):
        self.spec = Spec(**vars(table.layout), kind="last", window=10, horizon=3)

    def forecast(self, history, *, horizon, samples, seed, **given):
        self.given = {"history": history, **given}
        last = history[:, -1, self.spec.positions(self.spec.targets)]
        noise = [np.random.default_rng(it).normal(size=(samples, horizon, 1)) for it in seed.view(np.uint64)]
        return Forecast(last[:, None, None] + noise)


@pytest.fixture
def shops(clean):
    return pd.concat([clean.assign(shop="b"), clean[20:24].assign(shop="a")], ignore_index=True)


def test_histories_end_at_each_series_last_reading(shops, clean, read):
    model = LastValue(read(shops, series="shop", past="temp"))
    shops.loc[70:71, "load"] = np.nan
    result = forecast_table(model, shops)
    assert result.ends.tolist() == [3, 69]
    np.testing.assert_array_equal(model.given["end"], clean["date"][[23, 69]])
    np.testing.assert_array_equal(model.given["history"][0, :, 0], [*[np.nan] * 6, *clean["load"][20:24]])
    np.testing.assert_array_equal(model.given["history"][1], clean[["load", "temp"]][60:70])
    with pytest.raises(RollcastError, match="no reading of load in series a"):
        forecast_table(model, shops.assign(load=shops["load"].where(shops["shop"] == "b")))


def test_the_summary_describes_the_paths(shops, clean, read):
    result = forecast_table(LastValue(read(shops, series="shop")), shops, samples=21, seed=0)
    summary = result.summary([0.1, 0.5]).set_index(["series", "time", "target"])
    paths = result.paths().groupby(["series", "time", "target"])["value"]
    assert summary.columns.tolist() == ["mean", "std", "q0.1", "q0.5"]
    np.testing.assert_allclose(summary[["mean", "std", "q0.5"]], paths.agg(["mean", "std", "median"]))
    assert summary.loc["a"].index.unique("time").tolist() == clean["date"][24:27].tolist()
    assert summary["mean"]["a", clean["date"][24], "temp"] == pytest.approx(clean["temp"][23], abs=1)


def test_a_series_is_seeded_by_its_name(shops, read):
    model = LastValue(read(shops, series="shop"))
    alone = forecast_table(model, shops[shops["shop"] == "b"], seed=5).forecast.samples
    np.testing.assert_array_equal(forecast_table(model, shops, seed=5).forecast.samples[1], alone[0])


def test_known_ahead_values(clean, read):
    model = LastValue(read(clean, future="temp"))
    trailing = clean.assign(load=clean["load"][:50])
    for table, future in [
        (trailing, None),
        (clean[:50], clean[["date", "temp"]]),
        (trailing[:51], clean[51:]),
    ]:
        forecast_table(model, table, future=future)
        np.testing.assert_array_equal(model.given["future"][0, :, 0], clean["temp"][50:53])
    with pytest.raises(RollcastError, match="needs temp for 2024-03-13 03:00:00, 2024-03-13 04:00:00"):
        forecast_table(model, trailing[:51])
    with pytest.raises(RollcastError, match="no known-ahead columns"):
        forecast_table(LastValue(read(clean)), clean, future=clean)


def test_known_ahead_values_by_series_or_for_all(shops, clean, read):
    model, history = LastValue(read(shops, series="shop", future="temp")), shops.drop(range(60, 72))
    forecast_table(model, history, future=clean)
    np.testing.assert_array_equal(model.given["future"][..., 0], [clean["temp"][24:27], clean["temp"][60:63]])
    forecast_table(
        model, history, future=pd.concat([clean.assign(shop="a", temp=1), clean.assign(shop="b", temp=2)])
    )
    assert model.given["future"][:, 0, 0].tolist() == [1, 2]


def test_known_ahead_values_without_times_follow_the_history(clean, read):
    model = LastValue(read(clean[["load", "temp"]], future="temp"))
    forecast_table(model, clean, future=pd.DataFrame({"temp": [4, 9, 6]}))
    assert model.given["future"].ravel().tolist() == [4, 9, 6]


def test_an_unfinished_bin_is_forecast_with_its_known_ahead_values(clean, read):
    model = LastValue(read(clean, future="temp", resample="4h"))
    forecast_table(model, clean.assign(load=clean["load"][:50]))
    assert model.given["end"][0] == clean["date"][44]
    np.testing.assert_allclose(
        model.given["future"].ravel(), clean["temp"][48:60].to_numpy().reshape(3, 4).mean(1)
    )


def test_forecast_times_cross_a_clock_change(clean, read):
    times = pd.date_range(end="2024-10-27 04:00", periods=75, freq="h", tz="Europe/Berlin")
    frame = clean.assign(date=times[:72])
    summary = forecast_table(LastValue(read(frame, target="load")), frame).summary()
    assert summary["time"].astype(str).tolist() == times[72:].astype(str).tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "tsv.gz", "parquet", "xlsx"])
def test_written_tables_read_back(suffix, clean, read, tmp_path, assert_holds):
    write_table(clean.assign(date=clean["date"].dt.tz_localize("Asia/Tokyo")), tmp_path / f"out.{suffix}")
    assert_holds(read(tmp_path / f"out.{suffix}"), clean)
    assert [path.name for path in tmp_path.iterdir()] == [f"out.{suffix}"]


def test_names_never_become_formulas(tmp_path, capsys):
    frame = pd.DataFrame({"series": ["=1+1", "007", "-5", "@home"], "mean": -1.5})
    write_table(frame, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in frame["series"]]
    write_table(frame)
    assert capsys.readouterr().out == "series,mean\n'=1+1,-1.5\n007,-1.5\n-5,-1.5\n'@home,-1.5\n"


def test_a_failed_write_leaves_the_older_file(saved):
    path = saved("older", "out.xlsx")
    with pytest.raises(RollcastError, match="control character"):
        write_table(pd.DataFrame({"series": ["a\x01"]}), path)
    assert path.read_text() == "older"
