"""Data built with NumPy is float64 while the model's weights are float32."""

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "dtype-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Wave(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.rnn(x)
            return self.fc(out)

    wave = np.cos(np.linspace(0, 6, 21)).reshape(3, 7, 1)
    data = torch.from_numpy(wave)
    model = Wave()
    loss = F.mse_loss(model(data[:, :-1]), data[:, 1:])
    return loss


def fixed():
    torch.manual_seed(0)

    class Wave(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(1, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            out, _ = self.rnn(x)
            return self.fc(out)

    wave = np.cos(np.linspace(0, 6, 21)).reshape(3, 7, 1)
    data = torch.from_numpy(wave).float()
    model = Wave()
    loss = F.mse_loss(model(data[:, :-1]), data[:, 1:])
    return loss
