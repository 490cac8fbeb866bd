"""Each public table goes through the commands as it is, given only the options that describe it."""

import io

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.real_data

WALKS = ["--series", "sequence"]
TABLES = {  # options, rows, targets, step, and the time after the last row
    "AirQualityUCI.csv": (["--missing", -200], "9,357", 13, "1h", "2005-04-04 15:00:00"),
    "ETTh1.csv": ([], "17,420", 7, "1h", "2018-06-26 20:00:00"),
    "appliances.csv": ([], "19,735", 1, "10min", "2016-05-27 18:10:00"),
    "cmu_walk_subject16.csv": (WALKS, "2,604", 62, "1", None),
    "cmu_walk_subject35.csv": (WALKS, "4,058", 62, "1", None),
    "energydata_complete.csv.gz": ([], "19,735", 28, "10min", "2016-05-27 18:10:00"),
    "nab_machine_temperature_system_failure.csv": ([], "22,683", 1, "5min", "2014-02-19 15:30:00"),
    "nab_nyc_taxi.csv": ([], "10,320", 1, "30min", "2015-02-01 00:00:00"),
}
BRIEFLY = {"lstm": ["--steps", 5], "gpdm": ["--iterations", 2, "--latent", 3]}


def test_no_table_is_left_out(data_dir):
    assert {path.name for path in data_dir.glob("*.csv*")} == set(TABLES)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("kind", BRIEFLY)
def test_a_table_trains_and_forecasts_as_it_is(cli, data_dir, tmp_path, kind, name):
    options, rows, targets, step, following = TABLES[name]
    table, weights, model = data_dir / name, tmp_path / "m.safetensors", tmp_path / "m.onnx"
    understood = cli("train", kind, table, "-o", weights, "--horizon", 4, *options, *BRIEFLY[kind]).stderr
    assert f": {rows} rows" in understood
    assert f"step     {step}\n" in understood
    cli("export", weights, "-o", model)
    forecast = pd.read_csv(
        io.StringIO(cli("forecast", model, table, "--seed", 0).stdout), dtype={"series": str}
    )
    assert forecast["target"].nunique() == targets
    assert np.isfinite(forecast.loc[:, "mean":].to_numpy()).all()
    if following:
        assert forecast["time"][0] == following
    else:
        assert set(forecast["series"]) == set(pd.read_csv(table, dtype=str)["sequence"])
