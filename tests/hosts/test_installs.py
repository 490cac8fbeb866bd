"""rollcast as users install it: in new environments, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import requires
from pathlib import Path

import pandas as pd
import pytest
import torch

from rollcast.export import export
from rollcast.tables import forecast_table

pytestmark = pytest.mark.hosts
ROOT = Path(__file__).parents[2]
PACKAGES = ("cli", "evaluate", "export", "fleet", "runtime", "tables", "train")


def run(*command, folder, code=0, input=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        list(map(str, command)), cwd=folder, env=env, input=input, capture_output=True, text=True
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


class Environment:
    def __init__(self, folder, *requirements):
        self.folder = folder
        run(sys.executable, "-m", "venv", "--without-pip", "venv", folder=folder)
        self.install(*requirements)

    def install(self, *requirements):
        pip = [sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile"]
        run(*pip, "-c", ROOT / "constraints.txt", *requirements, folder=self.folder)

    def __call__(self, *arguments, program="rollcast", **options):
        return run(self.folder / "venv/bin" / program, *arguments, folder=self.folder, **options)

    def assert_refuses(self, *arguments, saying):
        before, result = set(self.folder.iterdir()), self(*arguments, code=1)
        assert (result.stdout, result.stderr.count("\n")) == ("", 1), result.stderr
        assert saying in result.stderr
        assert set(self.folder.iterdir()) == before


@pytest.fixture(scope="module")
def new_environment(tmp_path_factory):
    """These are large, so they go as soon as the tests are done."""
    root = tmp_path_factory.mktemp("environments")

    def make(name, *requirements):
        (root / name).mkdir()
        return Environment(root / name, *requirements)

    yield make
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in ["init"], ["add", "."], [*author, "commit", "-m", "Snapshot"]:
        run("git", *command, folder=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which is thereby checked too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository, folder=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def device(new_environment, wheel):
    return new_environment("device", f"{wheel}[cpu]")


@pytest.fixture(scope="module")
def workstation(new_environment, wheel):
    return new_environment("workstation", f"{wheel}[cpu,train]")


@pytest.fixture(scope="module")
def gpu_wheel(new_environment, wheel):
    """The `gpu` extra without its gigabytes of CUDA libraries."""
    (requirement,) = (it for it in requires("rollcast") if it.startswith("onnxruntime-gpu"))
    return new_environment("gpu", wheel, "onnxruntime-gpu" + requirement.split("]")[1].partition(";")[0])


def assert_forecasts(environment, made, assert_same_paths):
    environment("forecast", made.onnx, made.csv, "--seed", 3, "--paths", "paths.csv")
    expected = forecast_table(made.model, made.csv, seed=3).forecast.samples
    assert_same_paths(pd.read_csv(environment.folder / "paths.csv").value, expected)


def test_the_wheel_holds_every_source_file_under_one_name(wheel, repository):
    sources = run("git", "ls-files", *PACKAGES, folder=repository).stdout.splitlines()
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"rollcast/{name}" for name in sources}


@pytest.mark.parametrize(("origin", "kind"), [("wheel", "lstm"), ("git", "gpdm")])
def test_a_model_goes_from_an_install_to_a_device(
    workstation, device, wheel, repository, request, origin, kind
):
    source = {"wheel": wheel, "git": f"git+{repository.as_uri()}"}[origin]
    workstation.install("--force-reinstall", "--no-deps", source)
    table = request.getfixturevalue(kind).csv
    options = {"lstm": ["--log", "--steps", 20], "gpdm": ["--series", "sequence", "--time", "frame"]}[kind]

    workstation("train", kind, table, *options, "--horizon", 4, "-o", "model.safetensors")
    workstation("export", "model.safetensors", "-o", "model.onnx")
    here = workstation("forecast", "model.onnx", table, "--seed", 0, "--plot", "fan.png").stdout
    there = device("forecast", workstation.folder / "model.onnx", table, "--seed", 0).stdout

    assert here == there and len(here.splitlines()) > 4
    assert (workstation.folder / "fan.png").read_bytes().startswith(b"\x89PNG")


def test_the_cpu_extra_brings_nothing_of_training(device):
    names = ["onnxruntime", "torch", "onnx", "sklearn", "scipy", "matplotlib", "safetensors", *PACKAGES]
    script = f"from importlib.util import find_spec; print(*filter(find_spec, {names}))"
    assert device("-c", script, program="python").stdout.split() == ["onnxruntime"]


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_a_device_runs_every_command_for_onnx(device, request, assert_same_paths, kind):
    made = request.getfixturevalue(kind)
    assert_forecasts(device, made, assert_same_paths)
    steps = device("stream", made.onnx, input=made.frame.head(20).to_csv(index=False)).stdout.splitlines()
    assert [json.loads(step)["status"] for step in steps] == ["new"] * 20
    assert "self-test passed" in device("verify", made.onnx).stdout
    assert json.loads(device("inspect", made.onnx, "--json").stdout)["kind"] == kind
    assert json.loads(device("bench", made.onnx, "--seconds", 0.1, "--json").stdout)["p50_ms"] > 0
    unseen = (
        made.frame.assign(sequence="new", a=made.frame.a + 0.01).head(70) if kind == "gpdm" else made.frame
    )
    unseen.to_csv(device.folder / "unseen.csv", index=False)
    assert "CRPS" in device("backtest", made.onnx, "unseen.csv").stdout


def test_a_device_names_the_extra_that_it_lacks(device, lstm, tmp_path):
    script = export(lstm.weights, tmp_path / "model.pt").path
    for arguments in [
        ("train", "lstm", lstm.csv, "-o", "new.safetensors"),
        ("train", "gpdm", lstm.csv, "-o", "new.safetensors"),
        ("export", lstm.weights, "-o", "new.onnx"),
        ("forecast", lstm.onnx, lstm.csv, "-o", "new.csv", "--plot", "new.png"),
        ("forecast", lstm.onnx, lstm.csv, "-o", "new.parquet"),
        ("forecast", script, lstm.csv),
        ("backtest", lstm.onnx, lstm.csv, "--report", "new.html"),
    ]:
        device.assert_refuses(*arguments, saying="the 'train' extra")
    device.assert_refuses("verify", lstm.onnx, "--device", "cuda", saying="the 'gpu' extra")
    assert "--horizon" in device("train", "lstm", "--help").stdout


def test_an_install_without_extras_names_the_runtime(new_environment, wheel, lstm):
    new_environment("bare", wheel).assert_refuses("inspect", lstm.onnx, saying="the 'cpu' extra")


def test_the_gpu_wheel_forecasts_on_cpu(gpu_wheel, made, assert_same_paths):
    assert_forecasts(gpu_wheel, made, assert_same_paths)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the system may hold the CUDA libraries")
def test_the_gpu_wheel_says_why_cuda_does_not_start(gpu_wheel, lstm):
    gpu_wheel.assert_refuses("forecast", lstm.onnx, lstm.csv, "--device", "cuda", saying="CUDA did not start")
