"""repeat lays the copies out step by step, so reshaping them as batch-first gives each sample the
other samples' codes.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-instead-of-permute"
SILENT = True


def broken():
    torch.manual_seed(0)
    encoder = nn.LSTM(3, 8, batch_first=True)
    decoder = nn.LSTM(8, 8, batch_first=True)
    fc = nn.Linear(8, 3)
    x = torch.randn(4, 6, 3)
    _, (h_n, _) = encoder(x)
    h = h_n[-1]
    codes = h.repeat(6, 1).reshape(4, 6, 8)
    out, _ = decoder(codes)
    loss = F.mse_loss(fc(out), x)
    return loss


def fixed():
    torch.manual_seed(0)
    encoder = nn.LSTM(3, 8, batch_first=True)
    decoder = nn.LSTM(8, 8, batch_first=True)
    fc = nn.Linear(8, 3)
    x = torch.randn(4, 6, 3)
    _, (h_n, _) = encoder(x)
    h = h_n[-1]
    codes = h.unsqueeze(1).repeat(1, 6, 1)
    out, _ = decoder(codes)
    loss = F.mse_loss(fc(out), x)
    return loss
