"""Each fault gets one line that names its cause, a non-zero exit, and no half-written file."""

import errno
import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from rollcast.export import export
from rollcast.runtime.seal import seal


@pytest.fixture
def fails(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(message, *arguments):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        last = cli(*arguments, code=1).stderr.splitlines()[-1]
        assert last.startswith("Error: ")
        assert message in last
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    return run


@pytest.fixture(scope="module")
def files(lstm, tmp_path_factory):
    script = export(lstm.weights, tmp_path_factory.mktemp("script") / "model.pt").path
    return {path.suffix: path.read_bytes() for path in (lstm.onnx, lstm.weights, script)}


def flipped(content):
    middle = len(content) // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def opening(path):
    return ["export", path, "-o", "new.onnx"] if path.suffix == ".safetensors" else ["verify", path]


@pytest.mark.parametrize("suffix", [".onnx", ".pt", ".safetensors"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it[: len(it) // 2], "cut short"),
        (lambda it: it[:-1000], "cut short"),
        (flipped, "corrupt"),
        (lambda it: b"", "is not a"),
        (lambda it: b"date,load\n1,2\n", "is not a"),
        (lambda it: pickle.dumps({"weights": [1]}), "is not a"),
    ],
)
def test_damaged_and_foreign_files(fails, files, tmp_path, suffix, damage, message):
    (path := tmp_path / f"model{suffix}").write_bytes(damage(files[suffix]))
    fails(message, *opening(path))


@pytest.mark.parametrize(("suffix", "key"), [(".onnx", b'"format":'), (".safetensors", b'format\\\\\\":')])
def test_a_newer_format(fails, files, tmp_path, suffix, key):
    assert key + b"1" in files[suffix]
    (path := tmp_path / f"model{suffix}").write_bytes(files[suffix].replace(key + b"1", key + b"9"))
    fails("format version 9", *opening(path))


def test_files_of_the_wrong_kind(fails, lstm, files, tmp_path):
    fails("is a checkpoint: run `rollcast export`", "forecast", lstm.weights, lstm.csv)
    fails("not a checkpoint", "export", lstm.onnx, "-o", "new.onnx")
    fails("cannot read absent.onnx", "inspect", "absent.onnx")
    (tmp_path / "code.onnx").write_bytes(files[".pt"])
    fails("TorchScript is code", "inspect", "code.onnx")


def test_a_model_cannot_read_another_file(fails, lstm, tmp_path):
    model = onnx.load(lstm.onnx)
    weights = max(model.graph.initializer, key=lambda it: len(it.raw_data))
    (tmp_path / "beside.bin").write_bytes(weights.raw_data)
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="beside.bin")
    del model.metadata_props[-1]
    (tmp_path / "model.onnx").write_bytes(seal(model.SerializeToString()))
    fails("cannot load", "verify", "model.onnx")


def test_a_failed_self_test(fails, lstm, tmp_path):
    model = onnx.load(lstm.onnx)
    node = next(node for node in model.graph.node if node.op_type == "Cos")
    node.CopyFrom(helper.make_node("Sin", node.input, node.output))
    del model.metadata_props[-1]
    (tmp_path / "model.onnx").write_bytes(seal(model.SerializeToString()))
    fails("fails its self-test", "verify", "model.onnx")


def test_a_missing_extra(fails, lstm, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "rollcast.runtime.onnx_engine")
    fails("'cpu' extra", "inspect", lstm.onnx)


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_bad_tables(fails, request, kind):
    made = request.getfixturevalue(kind)
    target = made.model.spec.targets[0]
    for frame, message in [
        (made.frame.rename(columns={target: "other"}), target),
        (made.frame.assign(**{target: np.inf}), "inf"),
        (made.frame.assign(**dict.fromkeys(made.model.spec.targets, np.nan)), f"reading of {target}"),
        (made.frame[:0], "no "),
    ]:
        frame.to_csv("table.csv", index=False)
        fails(message, "forecast", made.onnx, "table.csv", "-o", "forecast.csv")


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_too_few_rows(fails, lstm, kind):
    lstm.frame[:12].to_csv("table.csv", index=False)
    fails("too few rows", "train", kind, "table.csv", "-o", "model.safetensors")


def test_an_output_that_is_an_input(fails, lstm):
    shutil.copy(lstm.csv, "table.csv")
    Path("link.csv").symlink_to("table.csv")
    fails("also an input", "forecast", lstm.onnx, "table.csv", "-o", "./link.csv")
    fails("also an input", "train", "lstm", "table.csv", "-o", "table.csv")
    fails("also another output", "forecast", lstm.onnx, "table.csv", "-o", "a.csv", "--paths", "a.csv")


def test_a_full_disk(fails, lstm, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for name in "old.onnx", "old.csv":
        (tmp_path / name).write_text("older")
    monkeypatch.setattr(os, "fsync", full)
    fails("No space left", "export", lstm.weights, "-o", "old.onnx")
    fails("No space left", "forecast", lstm.onnx, lstm.csv, "-o", "old.csv")


def test_a_request_past_the_limits(fails, lstm):
    fails("above the limit", "forecast", lstm.onnx, lstm.csv, "--samples", 10**6, "--horizon", 10**4)
