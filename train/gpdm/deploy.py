"""The rollout and the two maps as they are exported, without the model that they derive from."""

import torch

from ..recipe import Deployment
from .compression import Choice, compress, describe
from .conditioning import condition
from .maps import ProcessMap
from .process import Evidence
from .sampler import Gpdm


@torch.no_grad()
def deploy(gpdm: Gpdm, exact: bool) -> Deployment:
    evidence, random = gpdm.model.evidence(), torch.Generator().manual_seed(0)
    dynamics, observation = map(_uncompressed, evidence) if exact else compress(gpdm)
    states, latents = (
        data.inputs.std(0) * torch.randn(16, data.inputs.shape[1], generator=random) for data in evidence
    )
    # A map's variance is a result in itself, and float32 would leave a small one few digits.
    maps = {
        "dynamics": ProcessMap(dynamics.wide, states, gives_targets=False, step=gpdm.config.delta),
        "observation": ProcessMap(observation.wide, latents, gives_targets=True),
    }
    notes = {"dynamics": dynamics.notes, "observation": observation.notes}
    return Deployment(gpdm.through(dynamics.posterior, observation.posterior), dict(maps), notes)


def _uncompressed(data: Evidence) -> Choice:
    posterior = condition(data)
    return Choice(posterior, posterior, describe(posterior, data))
