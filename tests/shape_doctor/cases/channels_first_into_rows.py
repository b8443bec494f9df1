"""A convolution's (batch, features, steps) output is reshaped to one row per step without a
permute, and the two sizes happen to be equal.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-instead-of-permute"
SILENT = True


def broken():
    torch.manual_seed(0)
    conv = nn.Conv1d(3, 6, kernel_size=3, padding=1)
    fc = nn.Linear(6, 1)
    x = torch.randn(4, 3, 6)
    y = torch.randn(4 * 6, 1)
    maps = conv(x)
    rows = maps.reshape(4 * 6, 6)
    loss = F.mse_loss(fc(rows), y)
    return loss


def fixed():
    torch.manual_seed(0)
    conv = nn.Conv1d(3, 6, kernel_size=3, padding=1)
    fc = nn.Linear(6, 1)
    x = torch.randn(4, 3, 6)
    y = torch.randn(4 * 6, 1)
    maps = conv(x)
    rows = maps.permute(0, 2, 1).reshape(4 * 6, 6)
    loss = F.mse_loss(fc(rows), y)
    return loss
