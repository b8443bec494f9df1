"""Conv1d wants features on axis 1 but is given the time axis there."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "channel-axis-order"
SILENT = False


def broken():
    torch.manual_seed(0)

    class ConvLSTM(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv1d(3, 6, 3, padding=1)
            self.lstm = nn.LSTM(6, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            feats = torch.relu(self.conv(x))
            out, _ = self.lstm(feats.permute(0, 2, 1))
            return self.fc(out[:, -1])

    model = ConvLSTM()
    x = torch.randn(4, 10, 3)
    y = torch.randn(4, 1)
    loss = F.mse_loss(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class ConvLSTM(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv1d(3, 6, 3, padding=1)
            self.lstm = nn.LSTM(6, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            feats = torch.relu(self.conv(x.permute(0, 2, 1)))
            out, _ = self.lstm(feats.permute(0, 2, 1))
            return self.fc(out[:, -1])

    model = ConvLSTM()
    x = torch.randn(4, 10, 3)
    y = torch.randn(4, 1)
    loss = F.mse_loss(model(x), y)
    return loss
