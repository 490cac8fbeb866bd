"""Runs a TorchScript file, or any PyTorch module with a graph's inputs."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .engine import SPEC_KEY, Feeds, cuda_index
from .errors import RollcastError, naming_extras
from .spec import deserialize_spec

with naming_extras():
    import torch


def torch_device(device: str) -> torch.device:
    index = cuda_index(device)
    if index is None:
        return torch.device("cpu")
    if index >= torch.cuda.device_count():
        cause = f"finds {torch.cuda.device_count()} CUDA devices" if torch.version.cuda else "is a CPU build"
        raise RollcastError(f"cannot use {device}: this PyTorch {cause}")
    return torch.device("cuda", index)


@contextmanager
def quiet_torchscript() -> Iterator[None]:
    """TorchScript is deprecated but works, and users can do nothing about the warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", FutureWarning)
        yield


class ModuleEngine:
    def __init__(self, module: Any, device: torch.device, metadata: dict[str, str]) -> None:
        self.module, self.device, self.metadata = module, device, metadata

    def run(self, feeds: Feeds) -> list[np.ndarray]:
        inputs = {name: torch.tensor(value, device=self.device) for name, value in feeds.items()}
        # The profiling executor recompiles for each new shape, which costs more than it gains here.
        with torch.no_grad(), torch.jit.optimized_execution(False), self._full_precision():
            return [output.cpu().numpy() for output in self.module(**inputs)]

    @contextmanager
    def _full_precision(self) -> Iterator[None]:
        if self.device.type == "cuda":
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                yield
        else:
            yield


class TorchEngine(ModuleEngine):
    def __init__(self, content: bytes, source: object, device: str) -> None:
        metadata, place = _read_metadata(content, source), torch_device(device)
        with quiet_torchscript():
            super().__init__(torch.jit.load(io.BytesIO(content), map_location=place), place, metadata)


def _read_metadata(content: bytes, source: object) -> dict[str, str]:
    """Check the archive and read its description, before any of its code is loaded."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if archive.testzip():
            raise zipfile.BadZipFile
        extras = [name for name in archive.namelist() if "/extra/" in name]
        metadata = {name.rpartition("/")[2]: archive.read(name).decode() for name in extras}
    except (zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError) as error:
        raise RollcastError(f"{source} is cut short or corrupt: copy or export it again") from error
    if SPEC_KEY not in metadata:
        raise RollcastError(f"{source} is not a model that rollcast exported")
    deserialize_spec(metadata[SPEC_KEY], source)
    return metadata
