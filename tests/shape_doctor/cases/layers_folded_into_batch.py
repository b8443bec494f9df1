"""The final state of a two-layer LSTM is flattened, which folds the layer axis into the
batch and doubles the predictions.
"""

import torch
import torch.nn as nn

KIND = "state-layer-axis"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Forecaster(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            return self.fc(h.view(-1, 8))

    model = Forecaster()
    x = torch.randn(5, 6, 1)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Forecaster(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            return self.fc(h[-1])

    model = Forecaster()
    x = torch.randn(5, 6, 1)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss
