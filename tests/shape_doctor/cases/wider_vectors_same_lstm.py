"""A second data set has wider vectors at each step than the bidirectional LSTM was built for."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "feature-size-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)
    turns = torch.randn(7, 3, 25)
    y = torch.randint(0, 4, (7, 3))
    lstm = nn.LSTM(10, 6, num_layers=2, bidirectional=True)
    fc = nn.Linear(12, 4)
    out, _ = lstm(turns)
    loss = F.cross_entropy(fc(out).flatten(0, 1), y.flatten())
    return loss


def fixed():
    torch.manual_seed(0)
    turns = torch.randn(7, 3, 25)
    y = torch.randint(0, 4, (7, 3))
    lstm = nn.LSTM(turns.size(-1), 6, num_layers=2, bidirectional=True)
    fc = nn.Linear(12, 4)
    out, _ = lstm(turns)
    loss = F.cross_entropy(fc(out).flatten(0, 1), y.flatten())
    return loss
