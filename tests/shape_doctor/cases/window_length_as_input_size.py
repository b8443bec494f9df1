"""(batch, steps) windows go to an LSTM whose input_size is the window length, so it reads the
batch as one sequence of samples.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "missing-input-axis"
SILENT = True
DEPENDS_ON_INTENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(6, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    windows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    out, _ = lstm(windows)
    loss = F.mse_loss(fc(out), y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(1, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    windows = torch.randn(4, 6)
    y = torch.randn(4, 1)
    out, _ = lstm(windows.unsqueeze(-1))
    loss = F.mse_loss(fc(out[:, -1]), y)
    return loss
