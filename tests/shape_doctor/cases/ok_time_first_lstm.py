"""Correct: batch-first data is transposed for a time-first LSTM and the last step is out[-1]."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = None


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, num_layers=2)
    fc = nn.Linear(8, 2)
    x = torch.randn(4, 6, 3)
    y = torch.tensor([0, 1, 1, 0])
    out, _ = lstm(x.transpose(0, 1))
    loss = F.cross_entropy(fc(out[-1]), y)
    return loss
