"""The last rows of flattened batch-first output are taken as each sample's last step, but they
all belong to the last sample.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "wrong-time-readout"
SILENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    out, _ = lstm(x)
    summary = out.reshape(-1, 8)[-4:]
    loss = F.mse_loss(fc(summary), y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    out, _ = lstm(x)
    summary = out[:, -1]
    loss = F.mse_loss(fc(summary), y)
    return loss
