"""The targets are a slice of a transposed stream, so view cannot merge their axes for the loss."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-after-transpose"
SILENT = False


def broken():
    torch.manual_seed(0)
    gru = nn.GRU(2, 8)
    fc = nn.Linear(8, 2)
    stream = torch.randn(60, 2).view(3, 20, 2).transpose(0, 1)
    x, y = stream[:7], stream[1:8]
    out, _ = gru(x)
    loss = F.mse_loss(fc(out).view(-1, 2), y.view(-1, 2))
    return loss


def fixed():
    torch.manual_seed(0)
    gru = nn.GRU(2, 8)
    fc = nn.Linear(8, 2)
    stream = torch.randn(60, 2).view(3, 20, 2).transpose(0, 1)
    x, y = stream[:7], stream[1:8]
    out, _ = gru(x)
    loss = F.mse_loss(fc(out).reshape(-1, 2), y.reshape(-1, 2))
    return loss
