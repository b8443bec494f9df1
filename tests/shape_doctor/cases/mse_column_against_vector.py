"""Predictions are a column and targets a vector, so MSELoss compares every prediction
with every target.
"""

import torch
import torch.nn as nn

KIND = "target-shape-mismatch"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Regressor(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1])

    model = Regressor()
    x = torch.randn(5, 6, 3)
    y = torch.randn(5)
    loss = nn.MSELoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Regressor(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1]).squeeze(1)

    model = Regressor()
    x = torch.randn(5, 6, 3)
    y = torch.randn(5)
    loss = nn.MSELoss()(model(x), y)
    return loss
