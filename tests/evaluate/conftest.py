from dataclasses import replace

import numpy as np
import pytest

from rollcast.evaluate.seen import marks
from rollcast.runtime import Model, Spec
from rollcast.runtime.engine import SPEC_KEY
from rollcast.runtime.spec import serialize_spec
from rollcast.tables import TableOptions, read_table


class Graph:
    """Paths are noise around `centre` or the known-ahead column. A tenth of the variance is the model's."""

    def __init__(self, spec, centre):
        self.spec, self.centre, self.metadata = spec, centre, {SPEC_KEY: serialize_spec(spec)}

    def run(self, feeds):
        shape = (len(feeds["paths"]), int(feeds["horizon"]), len(self.spec.targets))
        noise = np.array(
            [np.random.default_rng(seed).normal(size=shape) for seed in feeds["seed"].view(np.uint64)]
        )
        centre = feeds["future"][:, None] if "future" in feeds else self.centre
        return [centre + noise * np.sqrt([0, 0.1, 1][feeds["uncertainty"]])]


@pytest.fixture
def stand_in():
    """Makes a model that remembers having been trained on a frame."""

    def make(frame, centre=0.0, **options):
        table = read_table(frame, TableOptions(**options))
        seen = {it.name: table.layout.clock.ticks(it.times[[0, -1]]).tolist() for it in table.series}
        spec = Spec(**vars(table.layout), kind="fake", window=10, horizon=3)
        return Model(Graph(replace(spec, seen=seen, marks=marks(table)), centre), "fake.onnx")

    return make
