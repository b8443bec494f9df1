"""LSTMCell is given a single state tensor where it needs the pair (h, c)."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "tuple-vs-tensor"
SILENT = False


def broken():
    torch.manual_seed(0)
    cell = nn.LSTMCell(3, 8)
    fc = nn.Linear(8, 2)
    x = torch.randn(6, 4, 3)
    y = torch.tensor([1, 0, 0, 1])
    h = torch.zeros(4, 8)
    for step in x:
        h = cell(step, h)
    loss = F.cross_entropy(fc(h), y)
    return loss


def fixed():
    torch.manual_seed(0)
    cell = nn.LSTMCell(3, 8)
    fc = nn.Linear(8, 2)
    x = torch.randn(6, 4, 3)
    y = torch.tensor([1, 0, 0, 1])
    h = torch.zeros(4, 8)
    c = torch.zeros(4, 8)
    for step in x:
        h, c = cell(step, (h, c))
    loss = F.cross_entropy(fc(h), y)
    return loss
