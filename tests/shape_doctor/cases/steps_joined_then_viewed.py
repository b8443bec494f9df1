"""The steps are concatenated along the batch axis, which is time-major, and then viewed as batch-
first.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-instead-of-permute"
SILENT = True


def broken():
    torch.manual_seed(0)
    cell = nn.LSTMCell(3, 8)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 6, 1)
    state, steps = None, []
    for t in range(6):
        state = cell(x[:, t], state)
        steps.append(state[0])
    out = torch.cat(steps, 0).view(4, 6, 8)
    loss = F.mse_loss(fc(out), y)
    return loss


def fixed():
    torch.manual_seed(0)
    cell = nn.LSTMCell(3, 8)
    fc = nn.Linear(8, 1)
    x = torch.randn(4, 6, 3)
    y = torch.randn(4, 6, 1)
    state, steps = None, []
    for t in range(6):
        state = cell(x[:, t], state)
        steps.append(state[0])
    out = torch.stack(steps, 1)
    loss = F.mse_loss(fc(out), y)
    return loss
