"""Forecasts through the runtime, for both models."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rollcast.runtime import Forecast, RollcastError, chunks, load

END = np.datetime64("2024-02-15T00:00")


@pytest.fixture(params=["lstm", "gpdm"])
def made(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def history(made):
    return made.frame[list(made.model.spec.columns)].to_numpy()[:60]


@pytest.fixture
def batch(history):
    return np.stack([history[k : k + 40] for k in range(9)])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def test_shapes_and_defaults(made, history, batch):
    shape = (made.model.spec.horizon, len(made.model.spec.targets))
    for rows, front in (history, ()), (batch, (9,)):
        forecast = made.model.forecast(rows, end=END)
        assert forecast.samples.shape == (*front, 100, *shape)
        assert forecast.samples.dtype == np.float64
        assert {it.shape for it in (forecast.mean, forecast.std, *forecast.interval())} == {(*front, *shape)}
        assert forecast.quantile([0.1, 0.9]).shape == (*front, 2, *shape)


def test_quantiles_are_weibulls():
    samples, levels = np.random.default_rng(0).normal(size=(37, 4, 2)), [0, 0.01, 0.05, 0.5, 0.93, 1]
    expected = np.quantile(samples, levels, 0, method="weibull")
    np.testing.assert_allclose(Forecast(samples).quantile(levels), expected)


def test_a_series_paths_depend_on_its_own_history_and_seed(made, batch):
    ends = END + np.arange(9) * np.timedelta64(5, "h")
    together = made.model.forecast(batch, end=ends, seed=np.arange(9) + 10).samples
    for k in 0, 4, 8:
        assert_close(together[k], made.model.forecast(batch[k], end=ends[k], seed=k + 10).samples)


def test_one_seed_draws_each_series_apart(made, history):
    paths = made.model.forecast([history, history], end=END, seed=0, samples=500).samples[:, :, 0, 0]
    assert abs(np.corrcoef(paths)[0, 1]) < 0.2


def test_missing_rows_in_front_are_a_short_history(made, history):
    padded = np.concatenate([np.full((2000, history.shape[1]), np.nan), history[:7]])
    assert_close(*(made.model.forecast(rows, end=END, seed=0).samples for rows in (padded, history[:7])))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_request_in_pieces_gives_the_same_paths(made, batch, monkeypatch, threads):
    monkeypatch.setattr(chunks, "_SERIES_BUDGET", 10**9)
    whole = made.model.forecast(batch, end=END, seed=3).samples
    monkeypatch.setattr(chunks, "_SERIES_BUDGET", 500)
    monkeypatch.setattr(chunks, "_PATH_BUDGET", 200)
    assert_close(load(made.onnx, threads=threads).forecast(batch, end=END, seed=3).samples, whole)


def test_one_model_serves_several_threads(made, history):
    def paths(seed):
        return made.model.forecast(history, end=END, seed=seed, samples=20 + seed).samples

    with ThreadPoolExecutor(4) as pool:
        for seed, samples in enumerate(pool.map(paths, range(40))):
            np.testing.assert_array_equal(samples, paths(seed))


@pytest.mark.parametrize("factor", [1e-20, 1e3, 1e9, 1e25])
def test_far_histories_stay_finite_and_uncertain(made, history, factor):
    spike = np.concatenate([history, factor * history[-1:]])
    for rows in factor * history, spike:
        forecast = made.model.forecast(rows, end=END, seed=0, horizon=10 * made.model.spec.horizon)
        assert np.isfinite([forecast.mean, forecast.std]).all()
        assert (forecast.std > 0).all()


def test_intervals_do_not_shrink_past_the_trained_horizon(made, history):
    trained = made.model.spec.horizon
    paths = made.model.forecast(history, end=END, seed=0, horizon=10 * trained, samples=1000).samples
    lower, upper = Forecast(np.log(paths) if made.model.spec.log else paths).interval()
    widths = (upper - lower).reshape(10, trained, -1).mean(1)
    assert (widths[1:] > 0.95 * widths[0]).all()


def test_cuda_is_never_silently_the_cpu(lstm):
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs onnxruntime's CPU build")
    with pytest.raises(RollcastError, match="CPU build"):
        load(lstm.onnx, device="cuda")
