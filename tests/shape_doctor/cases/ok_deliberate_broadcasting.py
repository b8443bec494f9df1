"""Correct: features are standardised by broadcasting and a ranking loss compares all
pairs of samples on purpose.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = None


def fixed():
    torch.manual_seed(0)
    gru = nn.GRU(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(5, 6, 3)
    y = torch.randn(5)
    x = (x - x.mean(dim=(0, 1))) / x.std(dim=(0, 1))
    _, h = gru(x)
    score = fc(h[-1]).squeeze(1)
    gap = score[:, None] - score[None, :]
    better = y[:, None] > y[None, :]
    loss = F.softplus(-gap[better]).mean()
    return loss
