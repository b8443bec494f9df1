"""The final state of two layers is flattened and the predictions are cut to the batch size, which
keeps the bottom layer's and drops the top one's.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "state-layer-axis"
SILENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, num_layers=2, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    _, (h_n, _) = lstm(x)
    prediction = fc(h_n.view(-1, 8))[:4]
    loss = F.mse_loss(prediction, y)
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, num_layers=2, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 1)
    _, (h_n, _) = lstm(x)
    prediction = fc(h_n[-1])
    loss = F.mse_loss(prediction, y)
    return loss
