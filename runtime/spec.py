"""The description of a model that its checkpoint and its exported files carry, as versioned JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from .clock import Clock
from .errors import RollcastError
from .layout import Layout

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Spec(Layout):
    kind: str
    window: int  # rows of history that the model can use
    horizon: int  # steps that it was trained and calibrated for
    log: bool = False
    needs_end: bool = False  # whether it uses the calendar
    state_size: int = 0  # width of the latent state that a rollout may start from, or of a map's input
    graph: str = "rollout"  # or the name of the one map that the file holds
    seen: dict[str, list[int]] = field(default_factory=dict)  # series -> ticks of its first and last row
    marks: dict[str, list[float]] = field(default_factory=dict)  # on an index: checksums of those rows
    notes: dict[str, Any] = field(default_factory=dict)  # validation scores and export's choices


def serialize_spec(spec: Spec) -> str:
    return json.dumps({"format": FORMAT_VERSION, **asdict(spec)}, separators=(",", ":"))


def deserialize_spec(text: str | bytes, source: object) -> Spec:
    """Read a spec. `source` names its file in errors."""
    try:
        entries = json.loads(text)
        check_version(entries.pop("format"), source)
        entries["clock"] = Clock(**entries["clock"])
        entries |= {name: tuple(it) for name, it in entries.items() if isinstance(it, list)}
        return Spec(**entries)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RollcastError(f"{source} is corrupt: its description cannot be read ({error})") from error


def describe_spec(spec: Spec) -> dict[str, Any]:
    """The facts that a person wants of a model."""
    return {
        "model": spec.kind,
        "graph": spec.graph,
        **{name: getattr(spec, name) for name in ("columns", "targets", "past", "future", "time", "series")},
        "only": spec.only,
        "step": str(spec.clock.step.item() if spec.clock.unit == "us" else spec.step),
        "zone": spec.clock.zone,
        **{name: getattr(spec, name) for name in ("missing", "log", "window", "horizon", "needs_end")},
        "state_size": spec.state_size or None,
        **spec.notes,
    }


def check_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise RollcastError(
            f"{source} has format version {version}, and this rollcast reads up to {FORMAT_VERSION}: "
            "upgrade rollcast"
        )
