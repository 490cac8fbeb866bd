"""The recipe of Pawarit Laosunthara's BayesianLSTM notebook, rebuilt from its description, as a baseline."""

import numpy as np
import torch
from torch import Tensor, nn

from .tasks import Task

WINDOW, FEATURES = 10, 3
_EPOCHS, _BATCH = 150, 128


class NotebookNetwork(nn.Module):
    """Two LSTM layers of 128, dropout, two of 32, dropout, a linear head. Dropout is always on."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.LSTM(FEATURES, 128, 2), nn.LSTM(128, 32, 2)
        self.head = nn.Linear(32, 1)

    def forward(self, window: Tensor) -> Tensor:
        """window: (time, batch, features)"""
        code = nn.functional.dropout(self.encoder(window)[0], 0.5, training=True)
        return self.head(nn.functional.dropout(self.decoder(code)[0][-1], 0.5, training=True))


def notebook_paths(task: Task, seed: int) -> np.ndarray:
    """Train on squared error, then take 100 dropout passes as the forecast of one step."""
    torch.manual_seed(seed)
    table = np.column_stack([np.log(task.series.values[:, 0]), task.times.day_of_week, task.times.hour])
    low, span = table[: task.training_rows].min(0), np.ptp(table[: task.training_rows], axis=0)
    scaled = torch.tensor((table - low) / span, dtype=torch.float32)
    windows = scaled.unfold(0, WINDOW, 1).permute(2, 0, 1)  # window k ends just before row k + WINDOW
    network = NotebookNetwork()
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(_EPOCHS):
        for rows in torch.arange(WINDOW, task.training_rows).split(_BATCH):
            optimiser.zero_grad()
            nn.functional.mse_loss(network(windows[:, rows - WINDOW]), scaled[rows, :1]).backward()
            optimiser.step()
    with torch.no_grad():
        passes = torch.stack([network(windows[:, task.rows - WINDOW]) for _ in range(100)], 1)
    return np.exp(passes.double().numpy()[..., None] * span[0] + low[0])
