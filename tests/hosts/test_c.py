"""The C example, built against another release of onnxruntime than Python's."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.hosts
ROOT = Path(__file__).parents[2]
END = "2024-02-29T23:00"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "forecast"
    flags = "-O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
    settings = [f"ONNXRUNTIME={ROOT / 'build/hosts/onnxruntime'}", f"OUTPUT={path}", f"CFLAGS={flags}"]
    subprocess.run(["make", "-C", ROOT / "examples/c", *settings], check=True)

    def run(*arguments, lines):
        command, env = [path, *map(str, arguments)], {"ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run(command, input=lines, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("rows", "seed"), [(9, 7), (1000, -(2**63))])
def test_gives_pythons_paths(program, made, assert_same_paths, rows, seed):
    spec = made.model.spec
    readings = made.frame[list(spec.columns)].dropna().to_numpy(copy=True)[-rows:]
    readings[-3, 0] = np.nan
    ahead = np.full((5 if spec.future else 0, len(spec.columns)), np.nan)
    ahead[:, spec.positions(spec.future)] = 6.0 + np.arange(len(ahead))[:, None]
    lines = pd.DataFrame(np.vstack([readings, ahead])).to_csv(header=False, index=False).replace('""', "")

    result = program("-e", END, "-s", seed, "-n", 23, "-t", 5, "-p", made.onnx, lines=lines)

    assert (result.returncode, result.stderr) == (0, "")
    records = pd.DataFrame(map(json.loads, result.stdout.splitlines()))
    future = ahead[:, spec.positions(spec.future)]
    expected = made.model.forecast(readings, end=END, future=future, horizon=5, samples=23, seed=seed)
    assert_same_paths(np.stack(records.paths, 1), expected.samples)
    figures = np.stack([expected.mean, *expected.quantile([0.05, 0.5, 0.95])])
    assert_same_paths(records[["mean", "q0.05", "q0.5", "q0.95"]].T, figures)
    assert list(records.target) == list(spec.targets) * 5
    assert list(records.step.unique()) == [1, 2, 3, 4, 5]


def assert_refused(result, word):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    assert word in result.stderr


@pytest.mark.parametrize(
    ("arguments", "lines", "word"),
    [
        ([], "load\n1\n", "line 1"),
        ([], "1\n2,3\n", "line 2"),
        ([], "1\ninf\n", "cannot be inf"),
        ([], "1\n-2\n", "cannot be -2"),
        ([], "", "too few lines"),
        ([], "\nnan\n", "all missing"),
        (["-e", ""], "1\n", "-e needs"),
        (["-e", "2023-02-29T10:00"], "1\n", "-e needs"),
        (["-e", "2024-02-01T10:00+02:00"], "1\n", "-e needs"),
        (["-n", "0"], "1\n", "whole number"),
        (["-n", "1000000", "-t", "10000"], "1\n", "is over"),
        (["-x"], "1\n", "usage"),
    ],
)
def test_refuses_bad_input(program, lstm, arguments, lines, word):
    assert_refused(program("-e", END, *arguments, lstm.onnx, lines=lines), word)


def test_refuses_readings_in_place_of_known_ahead_values(program, meter):
    assert_refused(program("-e", END, meter.onnx, lines="1,1,1,1\n" * 9), "no target")


def test_refuses_bad_models(program, bad_models):
    for path, word in bad_models:
        assert_refused(program("-e", END, path, lines="1\n"), word)
