"""The web example in headless Chromium, used through its form."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from rollcast.tables import forecast_table

pytestmark = pytest.mark.hosts
FOLDER = Path(__file__).parents[2] / "examples/web"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=FOLDER)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium") and (FOLDER / "node_modules").exists(), "run tests/hosts/setup.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, address):
    """The page, in a zone that no model here has. It must raise nothing and ask only for its own files."""
    faults = []
    with browser.new_page(timezone_id="America/St_Johns") as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda it: it.url.startswith(address) or faults.append(it.url))
        page.goto(address)
        yield page
    assert not faults


def choose(page, label, path):
    page.get_by_label(label, exact=True).set_input_files(path)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def enter(page, **values):
    for label, value in values.items():
        page.get_by_label(label).fill(str(value))
        page.keyboard.press("Enter")
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def saved(page, button):
    assert page.get_by_role("alert").text_content() == ""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return pd.read_csv(download.value.path())


def test_gives_pythons_paths(page, made, assert_same_paths):
    choose(page, "Model", made.onnx)
    choose(page, "Readings", made.csv)
    enter(page, Steps=5, Paths=23, Seed=2**62 + 1)
    spec = made.model.spec
    if spec.series:  # a table seeds each series by its name, and the page takes the seed as it is
        page.get_by_label("Series").select_option("s1")
        rows = made.frame[made.frame.sequence == "s1"]
        expected, times = made.model.forecast(rows, horizon=5, samples=23, seed=2**62 + 1), range(55, 60)
        samples = expected.samples
    else:
        table = forecast_table(made.model, made.csv, horizon=5, samples=23, seed=2**62 + 1)
        expected, samples = table.forecast, table.forecast.samples[0]
        times = table.summary().time.dt.strftime("%Y-%m-%d %H:%M:%S").unique()

    assert_same_paths(saved(page, "Save all paths").value, samples)
    summary = saved(page, "Save the forecast")
    figures = np.vstack([samples.mean(0)[None], np.quantile(samples, [0.05, 0.95], 0, method="weibull")])
    assert_same_paths(summary[["mean", "q0.05", "q0.95"]].T, figures)
    assert list(summary.time.unique()) == list(times)
    assert page.locator("#rows tr").count() == 5
    assert "NaN" not in page.locator("#result").inner_html()


def test_reads_an_untidy_table_as_python_does(page, lstm, assert_same_paths, tmp_path):
    frame = lstm.frame.tail(100).drop([1190, 1191]).assign(note='a;"b"\nc')
    frame.loc[1195, "load"] = np.nan
    frame.date += pd.Timedelta("5min")
    frame[::-1].to_csv(tmp_path / "t.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    choose(page, "Readings", tmp_path / "t.csv")
    choose(page, "Model", lstm.onnx)
    paths, expected = saved(page, "Save all paths"), forecast_table(lstm.model, tmp_path / "t.csv", seed=0)
    assert_same_paths(paths.value, expected.forecast.samples[0])
    assert paths.time[0] == "2024-02-20 00:05:00"


def test_names_stay_text(page, meter):
    choose(page, "Model", meter.onnx)
    choose(page, "Readings", meter.csv)
    name = meter.model.spec.targets[0]
    assert page.locator("#title").inner_text() == name and not page.locator("img").count()
    assert saved(page, "Save the forecast").target[0] == f"'{name}"
    enter(page, Steps=12)
    expect(page.get_by_role("alert")).to_contain_text("needs tariff for 2024-03-31 08:00")


def test_explains_bad_input_and_recovers(page, lstm, bad_models, tmp_path):
    def assert_refused(word):
        expect(page.get_by_role("alert")).to_contain_text(word)
        expect(page.locator("#result")).to_be_hidden()

    choose(page, "Readings", lstm.csv)
    for path, word in bad_models:
        choose(page, "Model", path)
        assert_refused(word)
    choose(page, "Model", lstm.onnx)
    tables = {
        "lacks the columns load": "date,power\n2024-01-01,1",
        "no rows": "date,load\n",
        "Row 3": "date,load\n2024-01-01,1\n01/02/2024,1",
        "not a finite number": "date,load\n2024-01-01,Infinity",
        "cannot take -1": "date,load\n2024-01-01,-1",
        "no reading of load": "date,load\n2024-01-01,",
        "24 times the model's": lstm.frame[::24].to_csv(index=False),
    }
    for number, (word, text) in enumerate(tables.items()):
        (tmp_path / f"{number}.csv").write_text(text)
        choose(page, "Readings", tmp_path / f"{number}.csv")
        assert_refused(word)
    choose(page, "Readings", lstm.csv)
    enter(page, Seed=2**63)
    assert_refused("64-bit")
    enter(page, Seed=1)
    expect(page.locator("#result")).to_be_visible()
