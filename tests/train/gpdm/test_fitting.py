"""Training on tables of several kinds."""

import numpy as np
import pandas as pd
import pytest

from rollcast.export import export
from rollcast.runtime import RollcastError, load
from rollcast.tables import TableOptions, read_table
from rollcast.train import plot_training, train
from rollcast.train.checkpoint import load_checkpoint
from rollcast.train.gpdm import conditioning, process
from rollcast.train.gpdm.optimize import Fitter
from rollcast.train.gpdm.options import Options
from rollcast.train.gpdm.runs import cut_runs
from rollcast.train.progress import Progress
from rollcast.train.training import train_table

TABLE = {"series": "sequence", "time": "frame", "horizon": 6}
FIXED = {"latent": 3, "block": 64, "window": 4}  # which spares the search


def pendulum(torque):
    """Angle and speed of a damped pendulum, simulated in steps of 0.2 s."""
    angle, speed, rows = 0.0, 0.0, []
    for push in torque:
        for _ in range(10):
            speed += 0.02 * (push - 2 * np.sin(angle) - 0.5 * speed)
            angle += 0.02 * speed
        rows.append([angle, speed, push])
    return np.array(rows)


def cycle_error(model, cycle):
    rows = cycle(1, 16)
    return np.abs(model.forecast(rows[:10], seed=0).mean - rows[10:]).max()


def test_a_driven_pendulum_follows_controls_that_training_never_saw(make_model):
    random = np.random.default_rng(0)
    rows = pendulum(random.uniform(-1.3, 1.3, 80).repeat(5))
    rows[:, :2] += random.normal(0, 0.005, (400, 2))
    frame = pd.DataFrame(rows, columns=["angle", "speed", "torque"])
    model = make_model("gpdm", frame, future="torque", horizon=20, window=10).model
    for torque in np.sin(np.arange(20) / 4), np.linspace(0, -1.2, 20):
        truth = pendulum(np.concatenate([np.full(10, 0.3), torque]))
        driven, idle = (model.forecast(truth[:10], future=it, seed=0).mean for it in (torque, 0 * torque))
        assert np.abs(driven - truth[10:, :2]).max() < 0.08 < 0.3 < np.abs(idle - truth[10:, :2]).max()


def test_one_noisy_column_is_embedded_and_its_trend_followed():
    steps = np.arange(400)
    clean = 0.02 * steps + np.sin(steps / 2)
    noisy = clean + np.random.default_rng(0).normal(0, 0.05, 400)
    model = train("gpdm", pd.DataFrame({"y": noisy[:300]}), horizon=12, window=24, block=64).model()
    assert np.abs(model.forecast(noisy[:330], seed=0).mean[:, 0] - clean[330:342]).max() < 0.3


def test_constant_and_copied_channels_gaps_and_a_past_covariate(gpdm, make_model, cycle):
    frame = gpdm.frame.assign(still=7.0, copy=gpdm.frame.a).drop(index=[*range(20, 30), 90, 91, 150])
    frame.loc[100:140, "a"] = np.nan
    model = make_model("gpdm", frame, past="c", **TABLE, **FIXED).model
    rows = cycle(1, 16)
    rows = np.column_stack([rows, np.full(16, 7.0), rows[:, 0]])
    errors = np.abs(model.forecast(rows[:10], seed=0).mean - rows[10:, [0, 1, 3, 4]]).max(0)
    assert (errors < [0.25, 0.4, 1e-6, 0.25]).all()


def test_series_that_lie_far_apart_share_their_motion(gpdm, cycle):
    frame = gpdm.frame.copy()
    frame["c"] += frame["sequence"].map({"s0": 0, "s1": 300, "s2": -500})
    rows = cycle(1, 16) + np.array([0, 0, 100])
    model = train("gpdm", frame, **TABLE, **FIXED).model()
    assert np.abs(model.forecast(rows[:10], uncertainty="none").mean - rows[10:]).max() < 0.3


@pytest.mark.parametrize("levels", [[3.0], [1.0, 4.0, 2.0, 1.0, 4.0, 2.0]])
def test_repeated_rows_give_finite_paths_that_start_at_the_reading(make_model, levels):
    frame = pd.DataFrame({"y": np.repeat(levels, 120 // len(levels))})
    forecast = make_model("gpdm", frame, horizon=3, **FIXED).model.forecast(frame[-10:], seed=0)
    assert np.isfinite(forecast.samples).all()
    assert forecast.mean[0, 0] == pytest.approx(levels[-1], abs=0.3)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "adam", "iterations": 30, "balance": 3.0},
        {"dynamics_kernel": "linear", "observation_kernel": "matern32+matern52", "order": 1},
    ],
)
def test_other_options_fit_and_export(gpdm, make_model, cycle, options):
    assert cycle_error(make_model("gpdm", gpdm.frame, **TABLE, **FIXED, **options).model, cycle) < 0.4


def test_long_data_rests_on_inducing_points_and_keeps_every_row(gpdm, make_model, cycle, monkeypatch):
    monkeypatch.setattr(conditioning, "EXACT_ROWS", 50)
    model = make_model("gpdm", gpdm.frame, **TABLE, **FIXED).model
    assert model.spec.notes["export"]["observation"]["rows"] == len(gpdm.frame)
    assert cycle_error(model, cycle) < 0.25


def test_a_checkpoint_gives_back_the_same_paths(gpdm, cycle):
    models = gpdm.checkpoint.model(), load_checkpoint(gpdm.weights).model()
    np.testing.assert_allclose(*(it.forecast(cycle(0, 10), seed=0).samples for it in models), atol=1e-9)


@pytest.mark.parametrize("checks", [0, 60])
def test_ctrl_c_leaves_a_model_that_exports(gpdm, cycle, tmp_path, checks):
    class Interrupted(Progress):
        asked = 0

        def __getattribute__(self, name):
            if name == "stopped":
                self.asked += 1
                return self.asked > checks
            return super().__getattribute__(name)

    table, progress = read_table(gpdm.frame, TableOptions(series="sequence", time="frame")), Interrupted()
    checkpoint = train_table("gpdm", table, Options(horizon=6), progress)
    assert checks < progress.asked < checks + 10
    assert cycle_error(load(export(checkpoint, tmp_path / "model.onnx").path), cycle) < 0.6


def test_a_factorisation_that_fails_in_a_line_search_only_shortens_the_step(small_model, monkeypatch):
    model, calls, sweep = small_model(), iter(range(10**6)), process.sweep
    before = model.loss().item()

    def fragile(panels):
        return sweep([panel * np.nan for panel in panels] if next(calls) in (2, 3, 10) else panels)

    monkeypatch.setattr(process, "sweep", fragile)
    Fitter(model, Options(), Progress()).move(20)
    assert next(calls) > 20 and model.loss().item() < before - 10


def test_short_gaps_are_bridged_and_long_ones_end_a_run():
    rows = np.arange(40.0)[:, None]
    rows[5:8] = rows[20:25] = np.nan
    runs = cut_runs([rows], [0], [])
    assert runs.lengths == [20, 15] and runs.values[:20, 0].tolist() == list(range(20))
    assert np.flatnonzero(runs.missing).tolist() == [5, 6, 7]


def test_scattered_readings_and_unknown_kernels_are_refused():
    with pytest.raises(RollcastError, match="too few rows to train a GPDM"):
        cut_runs([np.where(np.arange(200) % 10 < 2, 1.0, np.nan)[:, None]], [0], [])
    with pytest.raises(RollcastError, match="dynamics_kernel must be one of rbf"):
        Options(dynamics_kernel="rbf+cubic")


def test_pictures(gpdm, tmp_path):
    paths = plot_training(gpdm.weights, tmp_path)
    assert [path.stem for path in paths] == ["loss", "latents", "latent_space"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths)


@pytest.mark.gpu
def test_training_on_cuda(gpdm, cycle):
    assert cycle_error(train("gpdm", gpdm.frame, device="cuda", **TABLE).model(), cycle) < 0.15
