"""Correct: sequences are padded on the left, so the last step is real data for every sample."""

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

KIND = None


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(2, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    series = [torch.randn(n, 2) for n in (3, 6, 5, 2)]
    x = pad_sequence(series, batch_first=True, padding_side="left")
    y = torch.randn(4)
    out, _ = lstm(x)
    loss = F.mse_loss(fc(out[:, -1]).squeeze(), y)
    return loss
