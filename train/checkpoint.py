"""A trained model, and its file: safetensors with JSON beside the tensors, so that nothing is unpickled."""

import json
import zlib
from dataclasses import asdict, dataclass, field

import safetensors.torch
import torch
from torch import Tensor

from rollcast.runtime.engine import SPEC_KEY
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike, read_bytes, write_bytes
from rollcast.runtime.model import Model
from rollcast.runtime.spec import Spec, deserialize_spec, serialize_spec
from rollcast.runtime.torch_engine import ModuleEngine

from .forecaster import Forecaster
from .registry import recipe_of
from .scaling import Scaling

_KEY = "rollcast"  # one entry, since safetensors writes several in random order


@dataclass(frozen=True)
class Checkpoint:
    spec: Spec
    forecaster: Forecaster
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # losses by step

    def model(self) -> Model:
        """The runtime's interface on eager PyTorch."""
        metadata = {SPEC_KEY: serialize_spec(self.spec)}
        return Model(ModuleEngine(self.forecaster, torch.device("cpu"), metadata), "the checkpoint")

    def summary(self) -> str:
        scores, targets = self.spec.notes["validation"], self.spec.targets
        errors = ", ".join(
            f"{name} {score:.4g}" for name, score in zip(targets[:6], scores["crps"], strict=False)
        )
        return (
            f"{self.spec.kind}: window {self.spec.window}, horizon {self.spec.horizon}, "
            f"validated on {scores['forecasts']} forecasts of held-out rows\n"
            f"validation CRPS: {errors}{', ...' if len(targets) > 6 else ''}\n"
            f"validation coverage of the 90% interval: {scores['coverage']:.2f}"
        )


def serialize_checkpoint(checkpoint: Checkpoint) -> bytes:
    forecaster = checkpoint.forecaster
    tensors = {name: tensor.contiguous().clone() for name, tensor in forecaster.state_dict().items()}
    entries = {
        "spec": serialize_spec(checkpoint.spec),
        "config": asdict(forecaster.sampler.config),
        "floored": forecaster.scaling.floored,
        "curves": checkpoint.curves,
    }
    return safetensors.torch.save(
        tensors, {_KEY: json.dumps(entries | {"crc32": _checksum(entries, tensors)})}
    )


def deserialize_checkpoint(content: bytes, source: object) -> Checkpoint:
    if _KEY.encode() not in content[:64] or content[8:9] != b"{":
        raise RollcastError(f"{source} is not a checkpoint that `rollcast train` wrote")
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        entries = json.loads(header["__metadata__"][_KEY])
        spec = deserialize_spec(entries["spec"], source)
        tensors = safetensors.torch.load(content)
        if entries.pop("crc32") != _checksum(entries, tensors):
            raise ValueError("its checksum is wrong")
    except (ValueError, KeyError, safetensors.SafetensorError) as error:
        raise RollcastError(f"{source} is cut short or corrupt ({error}): copy it again") from error
    with torch.random.fork_rng([]):  # layers draw first weights from the caller's generator
        sampler = recipe_of(spec.kind).build(entries["config"])
    forecaster = Forecaster(sampler, Scaling(spec, spec.log, entries["floored"]), tensors["widening"])
    forecaster.load_state_dict(tensors)
    return Checkpoint(spec, forecaster.eval(), entries["curves"])


def save_checkpoint(checkpoint: Checkpoint, path: PathLike) -> None:
    write_bytes(path, serialize_checkpoint(checkpoint))


def load_checkpoint(source: PathLike | Checkpoint) -> Checkpoint:
    return source if isinstance(source, Checkpoint) else deserialize_checkpoint(read_bytes(source), source)


def _checksum(entries: dict[str, object], tensors: dict[str, Tensor]) -> int:
    total = zlib.crc32(json.dumps(entries).encode())
    for name in sorted(tensors):
        total = zlib.crc32(name.encode() + tensors[name].numpy().tobytes(), total)
    return total
