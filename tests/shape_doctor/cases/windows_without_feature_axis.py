"""Windows of a univariate series have no feature axis, so the LSTM reads them as one
unbatched sequence.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "missing-input-axis"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Forecaster(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            h0 = torch.zeros(1, x.size(0), 8)
            c0 = torch.zeros(1, x.size(0), 8)
            out, _ = self.lstm(x, (h0, c0))
            return self.fc(out[:, -1])

    series = torch.sin(torch.arange(10.0))
    x = torch.stack([series[i : i + 4] for i in range(6)])
    y = series[4:].unsqueeze(1)
    model = Forecaster()
    loss = F.mse_loss(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Forecaster(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            h0 = torch.zeros(1, x.size(0), 8)
            c0 = torch.zeros(1, x.size(0), 8)
            out, _ = self.lstm(x, (h0, c0))
            return self.fc(out[:, -1])

    series = torch.sin(torch.arange(10.0))
    x = torch.stack([series[i : i + 4] for i in range(6)]).unsqueeze(-1)
    y = series[4:].unsqueeze(1)
    model = Forecaster()
    loss = F.mse_loss(model(x), y)
    return loss
