"""Correct: the state of a stacked bidirectional LSTM is split by layer and direction
and the top pair is concatenated.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = None


def fixed():
    torch.manual_seed(0)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 5, num_layers=2, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(10, 2)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            top = h.view(2, 2, x.size(0), 5)[-1]
            return self.fc(torch.cat([top[0], top[1]], dim=1))

    model = Net()
    x = torch.randn(4, 7, 3)
    y = torch.tensor([1, 0, 0, 1])
    loss = F.cross_entropy(model(x), y)
    return loss
