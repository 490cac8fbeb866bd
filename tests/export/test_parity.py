"""One seed gives the same paths in eager PyTorch, TorchScript and onnxruntime, for every model."""

import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime as ort
import pytest

from rollcast.export import export
from rollcast.export.options import ExportOptions
from rollcast.export.twin import Twin
from rollcast.runtime import load, verify
from rollcast.runtime.inputs import rollout_feeds
from rollcast.train import Checkpoint

# (series, paths, steps, rows of history): none is a shape that export traces or checks.
SHAPES = [(1, 1, 1, 1), (1, 100, 24, 900), (7, 33, 3, 40), (2, 250, 13, 5)]

# The operators that onnxruntime's CUDA provider was seen to take at opset 18.
CUDA_OPERATORS = """
    Abs Add BitShift BitwiseAnd BitwiseXor Cast Clip Concat ConstantOfShape Cos CumSum Div Einsum Equal Erf
    Exp Expand Floor Gather GatherElements Gemm GreaterOrEqual Identity If IsNaN LSTM Less Log Loop MatMul
    Max Min Mod Mul Neg Pad Pow Range Reciprocal ReduceMax ReduceMean ReduceSum ReduceSumSquare Relu Reshape
    Round Scan Shape Sigmoid Sin Slice Softplus Split Sqrt Squeeze Sub Tanh Tile TopK Transpose Unsqueeze
    Where
"""

TORCH_ALONE = """
import sys, numpy as np, torch
module = torch.jit.load(sys.argv[1])
for path in sys.argv[2:]:
    with torch.no_grad():
        paths = module(**{name: torch.from_numpy(it) for name, it in np.load(path).items()})[0]
    np.save(path + ".npy", paths.numpy())
assert not [name for name in sys.modules if name.startswith("rollcast.")]
"""


@pytest.fixture(scope="module", params=["lstm", "gpdm", "mixed"])
def made(request, tmp_path_factory):
    made = request.getfixturevalue(request.param)
    script = export(made.weights, tmp_path_factory.mktemp("script") / "model.pt").path
    twin = Twin(made.checkpoint, ExportOptions())
    return SimpleNamespace(**vars(made), script=script, eager=Checkpoint(twin.spec, twin.rollout).model())


def request_of(made, series, samples, horizon, rows):
    spec = made.model.spec
    values = made.frame[list(spec.columns)].to_numpy(float)
    history = np.stack([values[3 * k : 3 * k + rows + 10][-rows:] for k in range(series)])
    history[:, 1:-1:4, 0] = np.nan
    return {
        "history": history,
        "end": np.datetime64("2024-03-01T05:00") + np.arange(series) * np.timedelta64(7, "h"),
        "future": values[:horizon, spec.positions(spec.future)] if spec.future else None,
        "horizon": horizon,
        "samples": samples,
        "seed": np.arange(series) * 2**60 - 5,
    }


def feeds_of(made, shape):
    return rollout_feeds(made.model.spec, state=None, mode="full", **request_of(made, *shape))[0]


def assert_same(made, actual, expected):
    spread = made.frame[list(made.model.spec.targets)].std().to_numpy()
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual / spread, expected / spread, rtol=2e-5, atol=2e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_default_onnxruntime_session_draws_pytorchs_paths(made, shape):
    paths = ort.InferenceSession(made.onnx).run(None, feeds_of(made, shape))[0]
    assert paths.shape[:3] == shape[:3]
    assert_same(made, paths, made.eager.forecast(**request_of(made, *shape)).samples)


def test_torchscript_in_a_fresh_process_draws_pytorchs_paths(made, tmp_path):
    files = [tmp_path / f"{k}.npz" for k in range(len(SHAPES))]
    for path, shape in zip(files, SHAPES, strict=True):
        np.savez(path, **feeds_of(made, shape))
    subprocess.run([sys.executable, "-W", "ignore", "-c", TORCH_ALONE, made.script, *files], check=True)
    for path, shape in zip(files, SHAPES, strict=True):
        assert_same(made, np.load(f"{path}.npy"), made.eager.forecast(**request_of(made, *shape)).samples)


@pytest.mark.parametrize("uncertainty", ["none", "model", "full"])
def test_the_runtime_gives_both_formats_the_same_interface(made, uncertainty):
    request = request_of(made, 3, 20, 8, 50) | {"uncertainty": uncertainty}
    expected = made.eager.forecast(**request).samples
    for model in made.model, load(made.script):
        assert model.spec == made.model.spec
        assert_same(made, model.forecast(**request).samples, expected)


def test_each_mode_adds_uncertainty(made):
    request = request_of(made, 1, 200, 6, 50)
    none, model, full = (made.model.forecast(**request, uncertainty=it) for it in ("none", "model", "full"))
    assert (np.ptp(none.samples, axis=1) < 1e-4 * full.std).all()
    assert (np.ptp(model.samples, axis=1) > 100 * np.ptp(none.samples, axis=1)).all()
    assert model.std.mean() < full.std.mean()


def test_more_paths_or_steps_extend_a_forecast(made):
    small, large = (made.model.forecast(**request_of(made, 2, *it, 50)).samples for it in [(5, 3), (40, 11)])
    assert_same(made, small, large[:, :5, :3])


def test_seeds_and_sessions(made):
    request = request_of(made, 1, 10, 4, 50)
    first, again = (load(made.onnx).forecast(**request).samples for _ in range(2))
    np.testing.assert_array_equal(first, again)
    for seed in 1, None:
        assert (made.model.forecast(**request | {"seed": seed}).samples != first).mean() > 0.5


def test_the_graph_holds_only_operators_that_cuda_takes(made):
    proto = onnx.load(made.onnx)
    onnx.checker.check_model(proto, full_check=True)
    assert [(it.domain, it.version) for it in proto.opset_import] == [("", 18)]
    model = ir.from_proto(onnx.shape_inference.infer_shapes(proto))
    nodes = [node for graph in model.graphs() for node in graph]
    assert {node.op_type for node in nodes} <= set(CUDA_OPERATORS.split())
    assert all(node.inputs[0].dtype.is_floating_point() for node in nodes if node.op_type == "Clip")


def test_no_file_tells_where_it_was_made(made):
    with zipfile.ZipFile(made.script) as archive:
        contents = [made.onnx.read_bytes(), *map(archive.read, archive.namelist())]
    assert not any(b"forecaster.py" in content for content in contents)


@pytest.mark.gpu
def test_torchscript_on_cuda_draws_the_same_paths(made):
    model = load(made.script, "cuda")
    verify(model)
    for shape in SHAPES:
        request = request_of(made, *shape)
        assert_same(made, model.forecast(**request).samples, made.eager.forecast(**request).samples)
