"""unsqueeze(1) is meant to add a time axis, but the time-first LSTM takes it as a batch of one
and recurs across samples.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "batch-first-mismatch"
SILENT = True
DEPENDS_ON_INTENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(6, 8)
    fc = nn.Linear(8, 1)
    rows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    out, _ = lstm(rows.unsqueeze(1))
    loss = F.mse_loss(fc(out.squeeze(1)), y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(6, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    rows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    out, _ = lstm(rows.unsqueeze(1))
    loss = F.mse_loss(fc(out.squeeze(1)), y)
    return loss
