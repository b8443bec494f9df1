"""Correct: batch, length, features and hidden size are all equal and every axis is used
properly.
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
            self.conv = nn.Conv1d(5, 5, 3, padding=1)
            self.gru = nn.GRU(5, 5, batch_first=True)
            self.fc = nn.Linear(5, 5)

        def forward(self, x):
            feats = self.conv(x.transpose(1, 2)).transpose(1, 2)
            out, _ = self.gru(feats, torch.zeros(1, x.size(0), 5))
            return self.fc(out[:, -1])

    model = Net()
    x = torch.randn(5, 5, 5)
    y = torch.tensor([0, 3, 1, 4, 2])
    loss = F.cross_entropy(model(x), y)
    return loss
