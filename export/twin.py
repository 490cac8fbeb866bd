"""The PyTorch modules that an exported file must equal, and their inputs and outputs."""

from dataclasses import replace

from torch import nn

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.selftest import Case
from rollcast.runtime.spec import Spec
from rollcast.train.checkpoint import Checkpoint
from rollcast.train.forecaster import Forecaster, MapInUnits
from rollcast.train.registry import recipe_of

from .cases import map_cases, rollout_cases, simulated_feeds
from .formats import Graph, Shape
from .int8 import round_weights
from .options import ExportOptions


class Twin:
    def __init__(self, checkpoint: Checkpoint, options: ExportOptions) -> None:
        trained = checkpoint.forecaster
        deployment = recipe_of(checkpoint.spec.kind).deploy(trained.sampler, options.exact)
        self.options, self.maps, self.notes, self.scaling = (
            options,
            deployment.maps,
            deployment.notes,
            trained.scaling,
        )
        self.rollout: nn.Module = Forecaster(deployment.sampler, trained.scaling, trained.widening).eval()
        if options.quantize:
            self.rollout = round_weights(self.rollout)
        chosen = {"exact": options.exact, "quantize": options.quantize} | deployment.notes
        self.spec = replace(checkpoint.spec, notes=checkpoint.spec.notes | {"export": chosen})

    def part(self, name: str) -> tuple[Spec, Graph, list[Case]]:
        """The rollout, or the map called `name`."""
        outputs: dict[str, Shape]
        if name == "rollout":
            spec, module = self.spec, self.rollout
            cases, example = (
                rollout_cases(spec, module, self.scaling),
                simulated_feeds(spec, self.scaling, 2, 3, 7),
            )
            outputs = {
                output: ["batch", "samples", "horizon", values.shape[-1]]
                for output, values in zip(["samples", "latents"], cases[0].outputs, strict=False)
            }
        elif name in self.maps:
            points = self.maps[name].examples.double().numpy()
            spec = replace(self.spec, graph=name, state_size=points.shape[1])
            module = MapInUnits(self.maps[name], self.scaling).eval()
            cases = map_cases(module, points)
            example = cases[0].feeds | {"points": points[:3]}
            outputs = {output: ["n", cases[0].outputs[0].shape[1]] for output in ("mean", "variance")}
        else:
            names = ", ".join(["rollout", *self.maps])
            raise RollcastError(f"this {self.spec.kind} model has no {name} graph; it has: {names}")
        return spec, Graph(module, self.input_shapes(spec), outputs, example), cases

    @staticmethod
    def input_shapes(spec: Spec) -> dict[str, Shape]:
        if spec.graph != "rollout":
            return {"points": ["n", spec.state_size], "noise": []}
        shapes: dict[str, Shape] = {
            "history": ["batch", "time", len(spec.columns)],
            "seed": ["batch"],
            "paths": ["samples"],
            "horizon": [],
            "uncertainty": [],
        }
        if spec.needs_end:
            shapes["end"] = ["batch"]
        if spec.future:
            shapes["future"] = ["batch", "horizon", len(spec.future)]
        if spec.state_size:
            shapes["state"] = ["batch", spec.state_size]
        return shapes
