"""The initial state puts the batch first, but batch_first=True does not apply to states."""

import torch
import torch.nn as nn

KIND = "state-layout"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(3, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            h0 = torch.zeros(x.size(0), 2, 8)
            out, _ = self.rnn(x, h0)
            return self.fc(out[:, -1])

    model = Net()
    x = torch.randn(5, 7, 3)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(3, 8, num_layers=2, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, x):
            h0 = torch.zeros(2, x.size(0), 8)
            out, _ = self.rnn(x, h0)
            return self.fc(out[:, -1])

    model = Net()
    x = torch.randn(5, 7, 3)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss
