"""The initial state is built for the nominal batch size, but the loader's last batch is shorter."""

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

KIND = "state-batch-size"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Scorer(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x, state):
            out, _ = self.lstm(x, state)
            return self.fc(out[:, -1])

    batch_size = 4
    model = Scorer()
    data = TensorDataset(torch.randn(7, 5, 3), torch.randn(7, 1))
    for xb, yb in DataLoader(data, batch_size=batch_size):
        n = batch_size
        state = (torch.zeros(2, n, 8), torch.zeros(2, n, 8))
        loss = F.mse_loss(model(xb, state), yb)
    return loss


def fixed():
    torch.manual_seed(0)

    class Scorer(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x, state):
            out, _ = self.lstm(x, state)
            return self.fc(out[:, -1])

    batch_size = 4
    model = Scorer()
    data = TensorDataset(torch.randn(7, 5, 3), torch.randn(7, 1))
    for xb, yb in DataLoader(data, batch_size=batch_size):
        n = len(xb)
        state = (torch.zeros(2, n, 8), torch.zeros(2, n, 8))
        loss = F.mse_loss(model(xb, state), yb)
    return loss
