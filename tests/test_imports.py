"""Which package may import which, and what a device has to load."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["cli", "fleet", "export", "train", "evaluate", "tables", "runtime"]
HEAVY = {"torch", "onnx", "onnx_ir", "pandas", "sklearn", "scipy", "matplotlib"}


def imported_by(code, *arguments):
    """The top-level modules that `code` loads in a new process."""
    environment = {name: it for name, it in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", f"import os, sys\n{code}\nprint(*sys.modules)", *arguments]
    return set(subprocess.check_output(command, env=environment, text=True).splitlines()[-1].split())


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_down_only(layer):
    names = []
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names += [f"{node.module}.{alias.name}" for alias in node.names]
    assert names
    assert {name.split(".")[1] for name in names if name.startswith("rollcast.")} <= set(
        LAYERS[LAYERS.index(layer) :]
    )


@pytest.mark.parametrize("kind", ["lstm", "gpdm"])
def test_the_runtime_loads_nothing_heavy_and_turns_telemetry_off(request, kind):
    code = """
import numpy as np
from rollcast.runtime import load, verify
model = load(sys.argv[1])
end = np.datetime64("2024-01-01T00:00") if model.spec.clock.dated else 0
model.forecast(np.ones((9, len(model.spec.columns))), end=end).interval()
model.stream().update(np.ones(len(model.spec.columns)), end)
verify(model)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    modules = imported_by(code, request.getfixturevalue(kind).onnx)
    assert "onnxruntime" in modules
    assert not modules & HEAVY


@pytest.mark.parametrize("arguments", [[], ["train", "lstm"], ["train", "gpdm"]])
def test_help_loads_nothing_heavy(arguments):
    modules = imported_by("from rollcast.cli import main; main(standalone_mode=False)", *arguments, "--help")
    assert "click" in modules
    assert not modules & {*HEAVY, "numpy", "onnxruntime"}
