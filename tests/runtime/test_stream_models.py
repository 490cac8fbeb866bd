"""Streams over the trained models."""

import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture(params=["lstm", "gpdm"])
def case(request):
    """A model, and the times and rows of a series like its own whose level and noise shift at row 150."""
    model, random = request.getfixturevalue(request.param).model, np.random.default_rng(1)
    steps = np.arange(750)
    shifted = (steps >= 150)[:, None]
    if request.param == "lstm":
        noise = random.normal(0, np.where(shifted, 0.4, 0.1))
        rows = np.where(shifted, 300, 100) * np.exp(0.6 * np.sin(steps * np.pi / 12)[:, None] + noise)
        return model, np.datetime64("2024-03-01T00") + steps, rows
    rows = np.stack([np.sin(0.3 * steps), 3 * np.cos(0.3 * steps) + 10, np.sin(0.6 * steps)], 1)
    return model, steps, rows + 2 * shifted + random.normal(0, np.where(shifted, 0.2, 0.05), rows.shape)


def test_coverage_survives_a_shift_which_raises_an_alarm(case):
    model, times, rows = case
    stream = model.stream(level=0.9, seed=0)
    steps = [stream.update(row, time) for row, time in zip(rows, times, strict=True)]
    lower, upper = np.array([(step.lower, step.upper) for step in steps[:-1]]).swapaxes(0, 1)
    assert np.isfinite([lower, upper]).all()
    held = (lower <= rows[1:]) & (rows[1:] <= upper)
    assert held[149:].mean(0) == pytest.approx(0.9, abs=0.03)
    assert any(step.alarm for step in steps[150:155])
    assert sum(step.alarm for step in steps[:150]) <= 2


def test_the_full_forecast_is_the_models_own(case, tmp_path):
    model, times, rows = case
    for row, time in zip(rows[:20], times[:20], strict=True):
        model.stream(state=tmp_path / "state").update(row, time)
    expected = model.forecast(rows[:20], end=times[19], seed=7).samples
    np.testing.assert_allclose(model.stream(state=tmp_path / "state").forecast(seed=7).samples, expected)


def test_streaming_imports_nothing_heavy(lstm, tmp_path):
    program = """
import sys
from rollcast.runtime import load
load(sys.argv[1]).stream(state=sys.argv[2]).update(80.0, "2024-03-01T00:00")
print(sorted({"pandas", "torch", "onnx", "sklearn", "scipy"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program, lstm.onnx, tmp_path / "state"]
    assert subprocess.check_output(command, text=True) == "[]\n"
