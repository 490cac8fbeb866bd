"""GluonTS's DeepAR, with its own lags and calendar features."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gluonts.time_feature import get_lags_for_frequency
from gluonts.torch import DeepAREstimator, PyTorchPredictor
from gluonts.torch.distributions import NormalOutput, StudentTOutput
from lightning.pytorch import seed_everything
from lightning.pytorch.callbacks import EarlyStopping

from . import PATHS
from .problem import BATCHES, LAYERS, MAX_EPOCHS, PATIENCE, UNITS, Problem, trainer_options

_CONTEXT = 48


def _dataset(problem: Problem, ends: Iterable[int]) -> list[dict[str, Any]]:
    """DeepAR scales a window by its mean size, which needs the readings' own zero."""
    values = problem.values + (0 if problem.log else np.float32(problem.centre / problem.spread))
    start = problem.times[0].to_period("h")
    return [{"start": start, "target": values[:end, column]} for end in ends for column in problem.columns]


def _estimator(problem: Problem, **options: Any) -> DeepAREstimator:
    reach = problem.window - _CONTEXT if problem.window else np.inf
    return DeepAREstimator(
        freq="h",
        prediction_length=problem.horizon,
        context_length=_CONTEXT,
        lags_seq=[lag for lag in get_lags_for_frequency("h") if lag <= reach],
        num_layers=LAYERS,
        hidden_size=UNITS,
        scaling=not problem.log,
        num_parallel_samples=PATHS,
        **options,
    )


def paths(problem: Problem, origins: np.ndarray, seed: int, device: str) -> np.ndarray:
    """Train with a Student's t head, keep the best epoch, and forecast from each origin."""
    options = trainer_options(device) | {"callbacks": [EarlyStopping("val_loss", patience=PATIENCE)]}
    seed_everything(seed)
    with tempfile.TemporaryDirectory() as folder:
        options |= {"max_epochs": MAX_EPOCHS, "default_root_dir": folder}
        estimator = _estimator(
            problem, distr_output=StudentTOutput(), num_batches_per_epoch=BATCHES, trainer_kwargs=options
        )
        # One instance a series and pass would spend the time in the data pipeline.
        estimator.train_sampler.num_instances = estimator.batch_size
        training, validation = _dataset(problem, [problem.split]), _dataset(problem, problem.validation_ends)
        predictor = estimator.train(training, validation, cache_data=True, shuffle_buffer_length=512)
    samples = problem.restore([it.samples for it in predictor.to(device).predict(_dataset(problem, origins))])
    return samples if problem.log else samples - problem.centre


def save(path: Path, series: int, device: str) -> None:
    """An untrained predictor, and its network as TorchScript and ONNX. Only a Gaussian head exports."""
    estimator = _estimator(Problem.for_timing(), distr_output=NormalOutput(), batch_size=series)
    module = estimator.create_lightning_module().eval()
    path.mkdir()
    estimator.create_predictor(estimator.create_transformation(), module).serialize(path)
    network = module.model.to(device)
    inputs = {
        name: (it + it.is_floating_point()).to(device)
        for name, it in network.describe_inputs(series).zeros().items()
    }
    example = tuple(inputs.values())
    np.savez(path.with_suffix(".npz"), **{name: it.cpu().numpy() for name, it in inputs.items()})
    torch.distributions.Distribution.set_default_validate_args(False)
    with torch.no_grad():
        torch.jit.trace(network, example, check_trace=False).save(path.with_suffix(".pt"))
        torch.onnx.export(
            network,
            example,
            path.with_suffix(".onnx"),
            input_names=list(inputs),
            opset_version=18,
            dynamo=False,
        )


def predicting(path: str, series: int, device: str) -> Callable[[], object]:
    torch.distributions.Distribution.set_default_validate_args(False)
    predictor, problem = PyTorchPredictor.deserialize(Path(path), device), Problem.for_timing(series)
    dataset = _dataset(problem, [problem.training_rows])
    return lambda: np.stack([it.samples for it in predictor.predict(dataset)])
