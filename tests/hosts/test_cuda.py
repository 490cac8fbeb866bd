"""onnxruntime's CUDA provider. These need the `gpu` extra in place of `cpu`."""

import pytest

from rollcast.runtime import RollcastError, load, verify
from rollcast.runtime.onnx_engine import ort
from rollcast.runtime.selftest import TOLERANCE
from rollcast.tables import forecast_table

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif("CUDAExecutionProvider" not in ort.get_available_providers(), reason="needs .[gpu]"),
]


def test_cuda_draws_the_paths_that_the_cpu_draws(made, assert_same_paths):
    model = load(made.onnx, "cuda")
    assert model.engine.session.get_providers()[0] == "CUDAExecutionProvider"
    assert model.engine.session.get_provider_options()["CUDAExecutionProvider"]["use_tf32"] == "0"
    assert verify(model) < TOLERANCE
    actual, expected = (forecast_table(it, made.csv, samples=20, seed=5) for it in (model, made.model))
    assert_same_paths(actual.forecast.samples, expected.forecast.samples)


def test_a_gpu_that_is_not_there_is_an_error(lstm):
    with pytest.raises(RollcastError, match=r"(?i)cuda"):
        load(lstm.onnx, "cuda:99")
