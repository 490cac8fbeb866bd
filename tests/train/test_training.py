"""What all models share: seeds, Ctrl-C, held-out rows, calibration and checkpoints."""

import signal

import numpy as np
import pandas as pd
import pytest
import torch

from rollcast.export import export
from rollcast.runtime import RollcastError, load, verify
from rollcast.train import calibration, load_checkpoint, plot_training, train
from rollcast.train.checkpoint import serialize_checkpoint
from rollcast.train.progress import Progress

QUICK = {"horizon": 2, "window": 24, "steps": 5}


def test_a_seed_fixes_the_checkpoint_and_leaves_global_generators_alone(lstm):
    before = torch.get_rng_state()
    first, again, other = (
        serialize_checkpoint(train("lstm", lstm.frame, seed=it, **QUICK)) for it in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_ctrl_c_calibrates_and_keeps_the_best_model_so_far(lstm, tmp_path, monkeypatch):
    record, handler = Progress.record, signal.getsignal(signal.SIGINT)

    def interrupted(self, curve, step, loss):
        record(self, curve, step, loss)
        if not self.stopped:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Progress, "record", interrupted)
    train("lstm", lstm.frame, tmp_path / "m.safetensors", **QUICK | {"steps": 10**6})
    checkpoint = load_checkpoint(tmp_path / "m.safetensors")
    assert [step for step, _ in checkpoint.curves["held-out rows"]] == [25]
    assert checkpoint.spec.notes["validation"]["coverage"] == pytest.approx(0.9, abs=0.06)
    assert signal.getsignal(signal.SIGINT) is handler


def test_scaling_sees_only_the_fitted_rows(lstm):
    frame = lstm.frame.assign(load=np.r_[lstm.frame.load[:960], 50 * lstm.frame.load[960:]])
    scaling = train("lstm", frame, **QUICK).forecaster.scaling
    assert scaling.centre.item() == pytest.approx(frame.load[:960].mean())


def test_rows_from_until_on_change_nothing(lstm):
    changed = lstm.frame.assign(load=np.r_[lstm.frame.load[:960], np.ones(240)])
    first, second = (train("lstm", it, until="2024-02-10", **QUICK) for it in (lstm.frame, changed))
    assert serialize_checkpoint(first) == serialize_checkpoint(second)


def test_calibration_finds_each_steps_and_targets_factor():
    truth = np.outer([1, 2, 2], [1, 3])
    needed = np.abs(np.random.default_rng(0).normal(size=(4000, 3, 2))) / 1.645 * truth
    np.testing.assert_allclose(calibration._fit_widening(needed, 1000, None), truth, rtol=0.15)


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_a_checkpoint_comes_back_whole(request, kind, tmp_path):
    made = request.getfixturevalue(kind)
    assert serialize_checkpoint(load_checkpoint(made.weights)) == made.weights.read_bytes()
    assert all(path.stat().st_size for path in plot_training(made.weights, tmp_path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": True}, "falls to -1"),
        ({"horizon": 100}, "Lower --horizon"),
        ({"horizon": 0}, "horizon must be"),
        ({"epochs": 3}, "no option 'epochs'"),
        ({"device": "tpu"}, "cpu, cuda or cuda:N"),
        ({"device": "cuda:99"}, "cannot use cuda:99"),
    ],
)
def test_errors_name_their_cause(options, message):
    with pytest.raises(RollcastError, match=message):
        train("lstm", pd.DataFrame({"y": np.tile([1.5, -1, 3, 2], 25)}), **options)


@pytest.mark.gpu
def test_training_on_cuda(lstm, tmp_path):
    checkpoint = train("lstm", lstm.frame, log=True, horizon=6, until="2024-02-10", steps=60, device="cuda")
    scores = (it.spec.notes["validation"]["crps"] for it in (checkpoint, lstm.checkpoint))
    assert next(scores) == pytest.approx(next(scores), rel=0.05)
    verify(load(export(checkpoint, tmp_path / "model.onnx").path))
