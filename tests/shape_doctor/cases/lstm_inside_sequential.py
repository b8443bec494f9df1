"""nn.Sequential hands the LSTM's whole (output, state) tuple to the Linear layer."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "tuple-vs-tensor"
SILENT = False


def broken():
    torch.manual_seed(0)
    model = nn.Sequential(nn.LSTM(3, 8, batch_first=True), nn.Linear(8, 1))
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 6, 1)
    pred = model(x)
    loss = F.mse_loss(pred, y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 6, 1)
    out, _ = lstm(x)
    pred = fc(out)
    loss = F.mse_loss(pred, y)
    return loss
