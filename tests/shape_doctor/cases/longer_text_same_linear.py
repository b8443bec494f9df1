"""The Linear after Flatten was sized for a shorter input than the one now used."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "flatten-size"
SILENT = False


def broken():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv1d(5, 6, 3),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Linear(6 * 4, 3),
    )
    x = torch.randn(4, 5, 16)
    y = torch.tensor([0, 2, 1, 0])
    loss = F.cross_entropy(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv1d(5, 6, 3),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Linear(6 * 7, 3),
    )
    x = torch.randn(4, 5, 16)
    y = torch.tensor([0, 2, 1, 0])
    loss = F.cross_entropy(model(x), y)
    return loss
