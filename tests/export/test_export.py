"""Export's checks, and int8."""

import copy

import numpy as np
import pytest
import torch

from rollcast.export import compare, export, exporting, quantization
from rollcast.runtime import RollcastError, load, verify

END = np.datetime64("2024-02-15T00:00")


def changed(checkpoint, change):
    checkpoint = copy.deepcopy(checkpoint)
    with torch.no_grad():
        change(checkpoint.forecaster)
    return checkpoint


def test_a_failed_check_leaves_the_older_file(lstm, tmp_path, monkeypatch):
    def wrong(graph, metadata, int8):
        module = copy.deepcopy(graph.module)
        module.widening *= 1.01
        return exporting.to_onnx(type(graph)(**vars(graph) | {"module": module}), metadata, int8)

    monkeypatch.setitem(exporting._WRITERS, ".onnx", wrong)
    (path := tmp_path / "model.onnx").write_bytes(b"older")
    with pytest.raises(RollcastError, match="differs from PyTorch"):
        export(lstm.weights, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"older"


def test_exports_repeat_exactly(lstm, tmp_path):
    assert export(lstm.weights, tmp_path / "again.onnx").path.read_bytes() == lstm.onnx.read_bytes()


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_a_file_matches_its_own_checkpoint_only(request, kind):
    made = request.getfixturevalue(kind)
    assert compare(made.model, made.weights) < 1e-3
    with pytest.raises(RollcastError, match="differs from the checkpoint"):
        compare(made.model, changed(made.checkpoint, lambda it: it.widening.mul_(1.02)))


def test_another_models_checkpoint_is_named(lstm, gpdm):
    with pytest.raises(RollcastError, match="not exported from this checkpoint"):
        compare(lstm.model, gpdm.weights)


def test_int8_is_small_and_as_good(lstm, tmp_path):
    done = export(lstm.weights, tmp_path / "small.onnx", quantize="int8", data=lstm.csv)
    assert lstm.onnx.stat().st_size / done.size >= 2.5
    assert abs(done.notes["crps_change_in_percent"]) <= 1
    small = load(done.path)
    assert max(verify(small), compare(small, lstm.weights)) < 1e-3
    paths, full = (it.forecast(lstm.frame.load, end=END, seed=0).samples for it in (small, lstm.model))
    assert 0 < np.abs(paths / full - 1).max() < 0.02


def test_int8_is_refused_where_it_changes_the_scores(lstm):
    wider = changed(lstm.checkpoint, lambda it: it.widening.mul_(1.5))
    with pytest.raises(RollcastError, match=r"changes CRPS by \+.* and coverage by \+"):
        quantization.judge(wider.model(), lstm.model, lstm.csv)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.txt", {}, "must end in .onnx"),
        ("m.onnx", {"quantize": "int8"}, "--data"),
        ("m.pt", {"quantize": "int8", "data": "table.csv"}, "needs an .onnx output"),
        ("m.onnx", {"data": "table.csv"}, "only used with --quantize"),
        ("m.onnx", {"graph": "dynamics"}, "has no dynamics graph"),
        ("m.onnx", {"opset": 20}, "no option 'opset'"),
    ],
)
def test_requests_that_cannot_be_met(lstm, tmp_path, name, options, message):
    with pytest.raises(RollcastError, match=message):
        export(lstm.weights, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_gpdm_has_nothing_to_quantize(gpdm, tmp_path):
    with pytest.raises(RollcastError, match="no network weights"):
        export(gpdm.weights, tmp_path / "m.onnx", quantize="int8", data=gpdm.csv)
