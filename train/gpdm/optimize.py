"""Start a model from its latents, and minimise its loss."""

import math

import torch
from torch import Tensor, nn

from rollcast.runtime.errors import RollcastError

from ..progress import Progress
from .model import Model
from .options import Options

SETTLING_STEPS = 25  # on the kernels alone, before the latents move
SETTLING_ROWS = 1_024
ADAM_RATE = 0.03
STEPS_PER_ITERATION = {"lbfgs": 1, "adam": 5}  # that make about the same progress


class _Stopped(Exception):
    pass


@torch.no_grad()
def start_kernels(model: Model) -> None:
    """Set length scales and output scales from the spread of the starting latents and of the readings."""
    inputs, targets = model.transitions(model.latents())
    model.dynamics.kernel.lengthscales.assign(2 * _spread(inputs))
    model.dynamics.scales.assign(_spread(targets))
    model.reading_variance.copy_(_spread(model.values[:, model.config.varying]) ** 2)
    model.observation.scales.assign(model.reading_variance.sqrt())
    model.step_variance.copy_(_spread(model.latents().diff(dim=0)[model.arrivals - 1]) ** 2)


class Fitter:
    def __init__(self, model: Model, options: Options, progress: Progress) -> None:
        self.model, self.options, self.progress = model.to(options.device), options, progress
        self.moving = self._optimizer(list(model.parameters()))
        self.losses: list[float] = []

    def settle(self) -> None:
        """Fit the kernels, noise and scales to the starting latents, on an even sample of long data."""
        kernels = [*self.model.dynamics.parameters(), *self.model.observation.parameters()]
        steps = SETTLING_STEPS * STEPS_PER_ITERATION[self.options.optimizer]
        self._run(self._optimizer(kernels), steps, -(-len(self.model.values) // SETTLING_ROWS))

    def move(self, steps: int) -> None:
        """Fit everything to all rows."""
        self._run(self.moving, steps, 1)

    def _optimizer(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        if self.options.optimizer == "adam":
            return torch.optim.Adam(parameters, ADAM_RATE)
        return torch.optim.LBFGS(parameters, history_size=20, line_search_fn="strong_wolfe")

    def _run(self, optimizer: torch.optim.Optimizer, steps: int, stride: int) -> None:
        """Take the steps, or stop at Ctrl-C. Either way, end at the lowest loss that was seen."""
        model, size = self.model, self.model.values[::stride].numel()
        lowest, best = math.inf, nn.utils.parameters_to_vector(model.parameters())

        def closure() -> Tensor:
            nonlocal lowest, best
            if self.progress.stopped:
                raise _Stopped
            model.zero_grad()
            try:
                loss = model.loss(stride) / size
            except RollcastError:
                if lowest == math.inf:
                    raise
                # The step went too far for a factorisation. A high, flat loss sends the line search back.
                return best.new_tensor(lowest + 1e3)
            loss.backward()
            if loss.item() < lowest:
                lowest, best = loss.item(), nn.utils.parameters_to_vector(model.parameters())
            self.losses.append(lowest)
            return loss.detach()

        try:
            if isinstance(optimizer, torch.optim.LBFGS):
                optimizer.param_groups[0].update(max_iter=steps, max_eval=2 * steps + 10)
                optimizer.step(closure)
            else:
                for _ in range(steps):
                    optimizer.step(closure)  # type: ignore[arg-type]
        except _Stopped:
            pass
        nn.utils.vector_to_parameters(best.detach(), model.parameters())


def _spread(values: Tensor) -> Tensor:
    """Each column's standard deviation, or 1 for a constant one."""
    spread = values.square().mean(0).sub(values.mean(0).square()).clamp(min=0).sqrt()
    return torch.where(spread > 1e-7, spread, 1.0)
