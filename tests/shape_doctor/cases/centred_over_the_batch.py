"""Each window should lose its own mean over time, but mean(0) averages over the samples, so a
forecast depends on the rest of its batch.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "reduction-axis"
SILENT = True
DEPENDS_ON_INTENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    centred = x - x.mean(0)
    out, _ = lstm(centred)
    loss = F.mse_loss(fc(out[:, -1]), y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    centred = x - x.mean(1, keepdim=True)
    out, _ = lstm(centred)
    loss = F.mse_loss(fc(out[:, -1]), y)
    return loss
