"""Cases that a file carries: simulated inputs with PyTorch's outputs, to be replayed on any machine."""

import json
import zlib
from binascii import a2b_base64, b2a_base64
from dataclasses import dataclass

import numpy as np

from .engine import SELFTEST_KEY, Engine, Feeds
from .errors import RollcastError
from .model import Model

TOLERANCE = 1e-3  # of an output column's spread; float32 rounding is usually a hundred times less


@dataclass(frozen=True)
class Case:
    feeds: Feeds
    outputs: list[np.ndarray]
    rows: int = 0  # the history is repeated to this length, which keeps a stored case small

    @property
    def inputs(self) -> Feeds:
        if not self.rows:
            return self.feeds
        return self.feeds | {"history": self.feeds["history"].take(np.arange(self.rows), 1, mode="wrap")}


def mismatch(actual: np.ndarray, expected: np.ndarray) -> float:
    """The largest error, over its column's spread plus the value's distance from the column's middle."""
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return np.inf
    actual, expected = (array.reshape(-1, array.shape[-1]) for array in (actual, expected))
    middle = np.median(expected, 0)
    scale = expected.std(0) + np.abs(expected - middle) + 1e-11 * np.abs(middle) + 1e-300
    return float((np.abs(actual - expected) / scale).max())


def replay(engine: Engine, cases: list[Case]) -> float:
    """The worst mismatch over the cases."""
    pairs = [pair for case in cases for pair in zip(engine.run(case.inputs), case.outputs, strict=True)]
    return float(np.max([mismatch(*pair) for pair in pairs]))


def require_match(error: float, what: str) -> float:
    if not error <= TOLERANCE:
        raise RollcastError(f"{what}: mismatch of {error:.2g} of the spread, where {TOLERANCE:g} is allowed")
    return error


def verify(model: Model) -> float:
    """Replay the file's cases and its maps'. Returns the worst mismatch, or raises if it is too large."""
    error = replay(model.engine, deserialize_cases(model.engine.metadata[SELFTEST_KEY]))
    require_match(error, f"{model.source} fails its self-test on {model.device}")
    return max([error, *(verify(model.map(name)) for name in model.map_names)])


def serialize_cases(cases: list[Case]) -> str:
    entries = [
        {
            "feeds": {name: value.tolist() for name, value in case.feeds.items()},
            "outputs": [output.tolist() for output in case.outputs],
            "rows": case.rows,
        }
        for case in cases
    ]
    return b2a_base64(zlib.compress(json.dumps(entries).encode(), 9), newline=False).decode()


def deserialize_cases(text: str) -> list[Case]:
    return [
        Case(
            {name: np.array(value) for name, value in entry["feeds"].items()},
            [np.array(output) for output in entry["outputs"]],
            entry["rows"],
        )
        for entry in json.loads(zlib.decompress(a2b_base64(text)))
    ]
