"""The GPDM's options. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.options import option

from ..options import TrainOptions

KERNELS = ("rbf", "linear", "matern32", "matern52")
_SUMS = f"one of {', '.join(KERNELS)}, or a sum of them"


@dataclass(frozen=True, kw_only=True)
class Options(TrainOptions):
    latent: int | None = option(None, "Most latent dimensions.  [default: by held-out error]", within=(1, 32))
    order: int = option(2, "1: the dynamics see the latent point. 2: its velocity too.", within=(1, 2))
    dynamics: str = option(
        "delta",
        "Predict the step to the next latent point, or that point in full.",
        choices=("delta", "full"),
    )
    dynamics_kernel: str = option("rbf+linear", f"Kernel of the dynamics: {_SUMS}.")
    observation_kernel: str = option("rbf+linear", f"Kernel from latents to readings: {_SUMS}.")
    balance: float = option(1.0, "Weight of the dynamics in the loss.", within=(1e-3, 1e4))
    optimizer: str = option("lbfgs", "How to minimise the loss.", choices=("lbfgs", "adam"))
    iterations: int | None = option(
        None, "Optimiser steps that move the latents.  [default: by held-out error]", within=(0, 100_000)
    )
    block: int | None = option(
        None, "Most rows in one block of the likelihood.  [default: from the data]", within=(16, 5_000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("dynamics_kernel", "observation_kernel"):
            value = getattr(self, name)
            if not set(kernel_terms(str(value))) <= set(KERNELS):
                raise RollcastError(f"{name} must be {_SUMS} such as rbf+linear, not {value!r}")


def kernel_terms(kernel: str) -> list[str]:
    return [term.strip() for term in kernel.split("+")]
