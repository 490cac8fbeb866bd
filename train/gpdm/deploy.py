"""The rollout and the two maps as they are exported, without the model that they derive from."""

import torch

from ..recipe import Deployment
from .compression import Choice, compress, describe
from .conditioning import condition
from .maps import ProcessMap
from .sampler import Gpdm, Rollout


@torch.no_grad()
def deploy(gpdm: Gpdm, exact: bool) -> Deployment:
    evidence, parts = gpdm.model.evidence(), (gpdm.encoder, gpdm.residuals, gpdm.kick_root)
    posteriors = [condition(data) for data in evidence]
    if exact:
        choices = [Choice(it, describe(it, data)) for it, data in zip(posteriors, evidence, strict=True)]
    else:
        choices = compress(Gpdm(gpdm.model, *parts, *posteriors))
    dynamics, observation = (choice.posterior for choice in choices)

    random = torch.Generator().manual_seed(0)
    states, latents = (
        data.inputs.std(0) * torch.randn(16, data.inputs.shape[1], generator=random) for data in evidence
    )
    maps = {
        "dynamics": ProcessMap(dynamics, states, gives_targets=False, step=gpdm.config.delta),
        "observation": ProcessMap(observation, latents, gives_targets=True),
    }
    notes = {name: choice.notes for name, choice in zip(maps, choices, strict=True)}
    return Deployment(Rollout(gpdm.config, *parts, dynamics, observation), dict(maps), notes)
