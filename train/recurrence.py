"""The one way to write a loop over time in a sampler. Export turns it into an ONNX `Scan`."""

import torch
from torch import Tensor, nn


class Recurrence(nn.Module):
    """Applies `step(state, inputs, shared) -> (state, outputs)`, all lists of tensors, along the first axis.

    `step` keeps the shapes and types of its state, and holds no loop of its own.
    """

    def __init__(self, step: nn.Module) -> None:
        super().__init__()
        self.step = step

    def forward(
        self, state: list[Tensor], inputs: list[Tensor], shared: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Return the last state, and each output stacked over the steps. `inputs` may not be empty."""
        rows: list[list[Tensor]] = []
        for t in range(inputs[0].shape[0]):
            state, outputs = self.step(state, [sequence[t] for sequence in inputs], shared)
            rows.append(outputs)
        return state, [torch.stack([row[k] for row in rows]) for k in range(len(rows[0]))]
