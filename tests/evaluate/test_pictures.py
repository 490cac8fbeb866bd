import re
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from rollcast.evaluate import backtest, plot_forecast, write_report
from rollcast.runtime import RollcastError
from rollcast.tables import forecast_table

AWKWARD = r"<script>$\frac$ 温度"


def table(rows, names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(names))), columns=names)


def test_the_fan_chart_shows_the_forecasts_median_after_the_history(lstm, tmp_path):
    forecast, style = forecast_table(lstm.model, lstm.frame, seed=0), dict(matplotlib.rcParams)
    (axes,) = plot_forecast(forecast, tmp_path / "fan.png").axes
    readings, median = (line.get_ydata() for line in axes.lines[:2])
    np.testing.assert_allclose(readings[:-6], lstm.frame["load"][-48:])
    np.testing.assert_allclose(median[-6:], forecast.forecast.quantile(0.5)[0, :, 0])
    assert (tmp_path / "fan.png").read_bytes().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == style
    with pytest.raises(RollcastError, match=r"ends in \.png"):
        plot_forecast(forecast, tmp_path / "fan.doc")


def test_many_series_and_targets_are_thinned_and_names_stay_text(stand_in, tmp_path):
    frame = table(600, [AWKWARD, *"abcdefg"]).assign(meter=np.arange(600) // 20)
    figure = plot_forecast(forecast_table(stand_in(frame, series="meter"), frame), tmp_path / "fan.svg")
    assert len(figure.axes) == 12
    assert figure.get_suptitle() == "Showing 4 of 30 series and 3 of 8 targets"
    assert figure.axes[0].get_title("left") == f"0: {AWKWARD}"


@pytest.mark.parametrize(("names", "horizon", "figures"), [([AWKWARD], 1, 2), ([AWKWARD, *"abcdefgh"], 3, 8)])
def test_the_report_is_one_offline_page(stand_in, tmp_path, names, horizon, figures):
    frame = table(60, names)
    write_report(backtest(stand_in(frame[:40]), frame, horizon=horizon), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|href=|url\\(", page)
    sources = re.findall(r'src="(.*?),(.*?)"', page)
    assert [kind for kind, _ in sources] == ["data:image/svg+xml;base64"] * figures
    assert all(ElementTree.fromstring(b64decode(content)).tag.endswith("svg") for _, content in sources)
