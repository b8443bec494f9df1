"""view is used to make the windows time-first, which deals each window's values out
across different samples.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-instead-of-permute"
SILENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(1, 8)
    fc = nn.Linear(8, 1)
    windows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    x = windows.view(6, 4, 1)
    out, _ = lstm(x)
    loss = F.mse_loss(fc(out[-1]), y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(1, 8)
    fc = nn.Linear(8, 1)
    windows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    x = windows.t().unsqueeze(-1)
    out, _ = lstm(x)
    loss = F.mse_loss(fc(out[-1]), y)
    return loss
