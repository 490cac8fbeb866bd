"""Choose the precision and the inducing points of the exported processes."""

import torch

from ..recipe import Deployment
from .maps import ProcessMap
from .sampler import Gpdm, Rollout


@torch.no_grad()
def deploy(gpdm: Gpdm, exact: bool) -> Deployment:
    dynamics, observation = gpdm.dynamics, gpdm.observation
    random = torch.Generator().manual_seed(0)
    moves, sees = (torch.randn(16, data.inputs.shape[1], generator=random).double() for data in gpdm.model.evidence())
    rollout = Rollout(gpdm.config, gpdm.encoder, gpdm.residuals, gpdm.kick_root, dynamics, observation)
    maps = {
        "dynamics": ProcessMap(dynamics, moves, False, gpdm.config.delta),
        "observation": ProcessMap(observation, sees, True),
    }
    return Deployment(rollout, maps, {})
