"""The data has more feature columns than the LSTM's input_size."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "feature-size-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Net(nn.Module):
        def __init__(self, n_features):
            super().__init__()
            self.lstm = nn.LSTM(n_features, 8, batch_first=True)
            self.fc = nn.Linear(8, 2)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            return self.fc(h[-1])

    x = torch.randn(4, 6, 9)
    y = torch.tensor([0, 1, 0, 1])
    model = Net(5)
    loss = F.cross_entropy(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Net(nn.Module):
        def __init__(self, n_features):
            super().__init__()
            self.lstm = nn.LSTM(n_features, 8, batch_first=True)
            self.fc = nn.Linear(8, 2)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            return self.fc(h[-1])

    x = torch.randn(4, 6, 9)
    y = torch.tensor([0, 1, 0, 1])
    model = Net(9)
    loss = F.cross_entropy(model(x), y)
    return loss
