"""Compressed files against the exact float64 model, on states that export did not see."""

import numpy as np
import pytest
import torch

from rollcast.export import export
from rollcast.runtime import load
from rollcast.train.gpdm.compression import compress


@pytest.fixture(scope="module")
def exact(gpdm, tmp_path_factory):
    return load(export(gpdm.weights, tmp_path_factory.mktemp("exact") / "exact.onnx", exact=True).path)


@pytest.fixture(scope="module")
def visited(exact, cycle):
    histories = np.stack([cycle(phase, 10) for phase in np.linspace(0, 6, 30)])
    x = exact.forecast(histories, samples=20, seed=5).latents
    states = np.concatenate([x[:, :, 1:], np.diff(x, axis=2)], 3)
    return {"dynamics": states.reshape(-1, states.shape[3]), "observe": x.reshape(-1, x.shape[3])}


def test_export_reports_its_choice_and_exact_keeps_every_row(gpdm, exact):
    for name, rows in ("dynamics", len(gpdm.frame) - 2 * 3), ("observation", len(gpdm.frame)):
        chosen = gpdm.model.spec.notes["export"][name]
        assert chosen["inducing_points"] < rows and chosen["error_visited"] <= 0.05 and "error_far" in chosen
        assert exact.spec.notes["export"][name] == {
            "rows": rows,
            "inducing_points": rows,
            "precision": "float64",
        }


@pytest.mark.parametrize("method", ["dynamics", "observe"])
def test_99_percent_of_visited_states_are_within_5_percent(gpdm, exact, visited, method):
    (mean, variance), (true_mean, true_variance) = (
        getattr(model, method)(visited[method], noise=True) for model in (gpdm.model, exact)
    )
    gaps = np.maximum(np.abs(mean - true_mean), np.abs(np.sqrt(variance) - np.sqrt(true_variance)))
    assert ((gaps / np.sqrt(true_variance)).max(1) <= 0.05).mean() >= 0.99


def test_variances_are_positive_before_any_clamp(gpdm, visited):
    sampler = gpdm.checkpoint.forecaster.sampler
    for choice, data, states in zip(
        compress(sampler), sampler.model.evidence(), visited.values(), strict=True
    ):
        points = torch.cat([data.inputs, *(factor * torch.from_numpy(states) for factor in (1, 3, 30))])
        assert (choice.posterior.at(points)[1] > 0).all() and (choice.wide.at(points)[1] > 0).all()
