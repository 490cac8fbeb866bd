"""`make data`, against a server on this machine."""

import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner

from benchmarks import fetch

HEADER = ",".join(["date", "Appliances", *(f"c{k}" for k in range(27))]) + "\n"
ROW = ",".join("1" * 29) + "\n"
FILES = {
    "whole.csv": HEADER + ROW * 19_735,
    "cut.csv": HEADER + ROW * 19_000,
    "narrow.csv": "date,Appliances\n" + "1,1\n" * 19_735,
    "page.csv": "<html>\n<p>Moved</p>\n</html>",
    "empty.csv": "",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def run(url, output):
    return CliRunner(env={"no_proxy": "*"}).invoke(fetch.main, [str(output), "--url", url])


def test_the_table_is_stored_whole(address, tmp_path):
    assert run(address + "whole.csv", tmp_path / "data" / "table.csv.gz").exit_code == 0
    assert gzip.decompress((tmp_path / "data" / "table.csv.gz").read_bytes()).decode() == FILES["whole.csv"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cut.csv", "19,000 rows"),
        ("narrow.csv", "of 2 columns"),
        ("page.csv", "<html>"),
        ("empty.csv", "cannot fetch"),
        ("absent.csv", "404"),
    ],
)
def test_anything_else_is_refused(address, tmp_path, name, message):
    result = run(address + name, tmp_path / "table.csv.gz")
    assert result.exit_code == 1
    assert message in result.output
    assert not list(tmp_path.iterdir())
