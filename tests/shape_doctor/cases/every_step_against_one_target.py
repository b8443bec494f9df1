"""No step is selected, so the model predicts at every step and the single target is
broadcast over all of them.
"""

import torch
import torch.nn as nn

KIND = "wrong-time-readout"
SILENT = True


def broken():
    torch.manual_seed(0)

    class NextValue(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out).flatten(1)

    model = NextValue()
    x = torch.randn(4, 6, 1)
    y = torch.randn(4, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class NextValue(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1])

    model = NextValue()
    x = torch.randn(4, 6, 1)
    y = torch.randn(4, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss
