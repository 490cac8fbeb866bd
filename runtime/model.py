"""An exported model, ready to forecast."""

from binascii import a2b_base64
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .chunks import run_chunked
from .engine import MAP_KEY, SPEC_KEY, Engine, cuda_index, open_engine
from .errors import RollcastError
from .files import PathLike, read_bytes
from .forecast import Forecast
from .inputs import as_points, require_future, rollout_feeds
from .limits import SAMPLES
from .options import check_number
from .spec import deserialize_spec

if TYPE_CHECKING:
    from .stream import Stream

_POINTS_PER_CALL = 2048


def load(path: PathLike, device: str = "cpu", threads: int = 1) -> "Model":
    """Open an exported ONNX or TorchScript file. Up to `threads` threads share a large request."""
    check_number("threads", threads, 1, 1024)
    return Model(open_engine(read_bytes(path), path, device), path, device, threads)


class Model:
    """Holds no state between calls, so one model serves several threads."""

    def __init__(self, engine: Engine, source: object, device: str = "cpu", threads: int = 1) -> None:
        self.engine, self.source, self.device, self.threads = engine, source, device, threads
        self.spec = deserialize_spec(engine.metadata.get(SPEC_KEY, ""), source)
        self._gpu = cuda_index(device) is not None
        self._maps: dict[str, Model] = {}

    def forecast(
        self,
        history: ArrayLike | None = None,
        *,
        end: Any = None,
        future: ArrayLike | None = None,
        horizon: int | None = None,
        samples: int = SAMPLES,
        seed: ArrayLike | None = None,
        uncertainty: str = "full",
        state: ArrayLike | None = None,
        partial_future: bool = False,
    ) -> Forecast:
        """Draw `samples` paths of `horizon` steps.

        history: (time, columns) raw readings, NaN where missing, with an optional batch axis in front.
        end: the time of its last row. future: (horizon, known-ahead columns).
        seed: one integer, or one per series; None draws afresh.
        uncertainty: "full" is calibrated, "model" leaves out the noise, "none" is the mean rollout.
        state: a latent state to start from, instead of the one that the history implies.
        partial_future: accept NaN in `future`, which the model then guesses.
        """
        spec = self.spec
        if spec.graph != "rollout":
            raise RollcastError(
                f"{self.source} holds only the {spec.graph} map: export the rollout to forecast"
            )
        horizon = spec.horizon if horizon is None else horizon
        feeds, batched = rollout_feeds(spec, history, end, future, state, horizon, samples, seed, uncertainty)
        if spec.future and not partial_future:
            require_future(spec, feeds["future"])
        outputs = run_chunked(self.engine, feeds, len(spec.targets), self.threads, self._gpu)
        return Forecast(*(outputs if batched else [output[0] for output in outputs]))

    def stream(self, *args: Any, **options: Any) -> "Stream":
        """Follow one series reading by reading. The arguments are those of `Stream`."""
        from .stream import Stream

        return Stream(self, *args, **options)

    def dynamics(self, states: ArrayLike, noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the next latent point: (n, state) -> (n, latent) each."""
        return self.map("dynamics")._apply(states, noise)

    def observe(self, latents: ArrayLike, noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the readings, in the table's units: (n, latent) -> (n, targets) each."""
        return self.map("observation")._apply(latents, noise)

    @property
    def map_names(self) -> list[str]:
        """The maps that a rollout file carries beside its graph."""
        return sorted(key.removeprefix(MAP_KEY) for key in self.engine.metadata if key.startswith(MAP_KEY))

    def map(self, name: str) -> "Model":
        if name == self.spec.graph:
            return self
        if name not in self.map_names:
            raise RollcastError(f"{self.source} has no {name} map")
        if name not in self._maps:
            engine = open_engine(a2b_base64(self.engine.metadata[MAP_KEY + name]), self.source, self.device)
            self._maps[name] = Model(engine, self.source, self.device)
        return self._maps[name]

    def _apply(self, points: ArrayLike, noise: bool) -> tuple[np.ndarray, np.ndarray]:
        array = as_points(points, f"the input of the {self.spec.graph} map", self.spec.state_size)
        rows, switch = np.atleast_2d(array), np.array(float(bool(noise)))
        parts = [
            self.engine.run(
                {"points": np.ascontiguousarray(rows[at : at + _POINTS_PER_CALL]), "noise": switch}
            )
            for at in range(0, len(rows), _POINTS_PER_CALL)
        ]
        mean, variance = (
            np.concatenate(part).reshape(*array.shape[:-1], -1) for part in zip(*parts, strict=True)
        )
        return mean, variance
