"""Runs the `sh` and `python` blocks of each page, in order, on the simulated tables."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples.simulate import write_tables
from rollcast.export import export
from rollcast.train import train

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """What a reader has after the README: the tables, and a checkpoint and an export of each model."""
    write_tables(folder := tmp_path_factory.mktemp("manual"))
    energy = {"target": "Appliances", "resample": "1h", "log": True, "until": "2016-03-10", "steps": 50}
    train("lstm", folder / "energy.csv", folder / "energy.safetensors", **energy)
    walks = {"series": "sequence", "time": "frame", "horizon": 30}
    train("gpdm", folder / "walks.csv", folder / "walk.safetensors", **walks)
    for path in list(folder.glob("*.safetensors")):
        export(path, path.with_suffix(".onnx"))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_blocks_run(prepared, page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "reader"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[2:])
