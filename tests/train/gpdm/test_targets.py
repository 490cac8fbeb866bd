"""The accuracy targets, from exported files with default settings."""

import pytest

from benchmarks import gpdm_baselines, motion


def test_waves():
    assert motion.run(motion.waves())["rmse"] <= 0.05


@pytest.mark.real_data
def test_the_walks_of_subject_35(data_dir):
    scores = motion.run(motion.walks(data_dir, 35))
    assert scores["rmse"] <= 2.30
    assert scores["coverage"] == pytest.approx(0.9, abs=0.04)
    assert scores["first_step_rmse"] < scores["first_step_rmse_of_repeating"]


@pytest.mark.real_data
def test_the_walks_of_subject_16_beat_a_vector_autoregression(data_dir):
    scores = motion.run(motion.walks(data_dir, 16))
    assert scores["rmse"] < scores["ridge_var2_rmse"]


def test_the_speed_baseline_computes_our_loss():
    assert gpdm_baselines.autograd_loss(200)() == pytest.approx(gpdm_baselines.our_loss(200)(), rel=1e-9)
