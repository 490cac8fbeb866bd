"""The one exception that users' mistakes raise."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {
    "onnxruntime": "cpu",
    "dask": "cluster",
    "distributed": "cluster",
    **dict.fromkeys(
        [
            "torch",
            "onnx",
            "onnx_ir",
            "safetensors",
            "sklearn",
            "matplotlib",
            "tqdm",
            "pyarrow",
            "openpyxl",
            "joblib",
            "threadpoolctl",
        ],
        "train",
    ),
}


class RollcastError(Exception):
    """A problem that the user can fix. The message says what is wrong, where, and what to do."""


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turn the failed import of an optional package into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        extra = _EXTRAS[package]
        raise RollcastError(
            f"this needs {package}, which comes with the '{extra}' extra: "
            f"run pip install '.[{extra}]' in a rollcast checkout"
        ) from error
