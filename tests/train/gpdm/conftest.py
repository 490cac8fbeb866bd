import numpy as np
import pytest
import torch

from rollcast.train.gpdm.model import Config, Model


@pytest.fixture
def small_model():
    """Builds a model of two runs with random rows and parameters: three channels, then a control."""

    def build(**changes):
        fields = {
            "columns": 4,
            "channels": [0, 1, 2],
            "varying": [0, 1, 2],
            "targets": [0, 1, 2],
            "controls": [3],
            "lengths": [9, 6],
            "latent": 2,
            "order": 2,
            "delta": True,
            "dynamics_kernel": "rbf+linear",
            "observation_kernel": "rbf+linear",
            "balance": 1.0,
            "block": 100,
        }
        config, random = Config(**fields | changes), np.random.default_rng(0)
        rows = sum(config.lengths)
        model = Model(config).holding(
            random.normal(size=(rows, 4)), random.normal(size=(rows, config.latent))
        )
        for parameter in model.parameters():
            parameter.data += torch.tensor(random.normal(0, 0.2, parameter.shape))
        return model

    return build


@pytest.fixture(scope="session")
def cycle():
    """The noiseless channels of the shared `gpdm` fixture, from any phase."""

    def rows(start, count):
        phase = start + 0.3 * np.arange(count)
        return np.stack([np.sin(phase), 3 * np.cos(phase) + 10, np.sin(2 * phase)], 1)

    return rows
