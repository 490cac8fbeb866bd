"""Files of every format version still open, and give the paths that were recorded with them."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rollcast.export import export
from rollcast.runtime import load, verify
from rollcast.runtime.spec import FORMAT_VERSION
from rollcast.train import load_checkpoint
from tests.stored.record import STREAMED, answers_of, paths_of


@pytest.fixture(params=[f"v{k + 1}/{kind}" for k in range(FORMAT_VERSION) for kind in ("lstm", "gpdm")])
def stored(request):
    stem = Path(__file__).parent / request.param
    frame = pd.read_csv(stem.with_name("table.csv"), parse_dates=["time"])
    return SimpleNamespace(
        file=stem.with_suffix, frame=frame, **json.loads(stem.with_suffix(".json").read_text())
    )


def test_a_checkpoint_gives_its_paths_and_exports(stored, tmp_path):
    checkpoint = load_checkpoint(stored.file(".safetensors"))
    np.testing.assert_allclose(paths_of(checkpoint.model(), stored.frame), stored.checkpoint, atol=2e-4)
    exported = load(export(checkpoint, tmp_path / "model.onnx", exact=True).path)
    np.testing.assert_allclose(paths_of(exported, stored.frame), stored.checkpoint, atol=2e-4)


@pytest.mark.parametrize("suffix", [".onnx", ".pt"])
def test_an_exported_model_gives_its_paths(stored, suffix):
    model = load(stored.file(suffix))
    verify(model)
    np.testing.assert_allclose(paths_of(model, stored.frame), stored.exported, atol=2e-4)


def test_a_stream_resumes(stored, tmp_path):
    stream = load(stored.file(".onnx")).stream(seed=1, state=shutil.copy(stored.file(".state"), tmp_path))
    np.testing.assert_allclose(answers_of(stream, stored.frame[STREAMED:]), stored.stream, atol=5e-3)
