"""The state is carried into the next batch with its graph, which the first backward pass has
already freed.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "graph-kept-between-batches"
SILENT = False


def broken():
    torch.manual_seed(0)
    gru = nn.GRU(2, 8, batch_first=True)
    fc = nn.Linear(8, 2)
    optimizer = torch.optim.SGD([*gru.parameters(), *fc.parameters()], lr=0.1)
    stream = torch.randn(3, 16, 2)
    state = None
    for start in range(0, 15, 5):
        out, state = gru(stream[:, start : start + 5], state)
        loss = F.mse_loss(fc(out), stream[:, start + 1 : start + 6])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss


def fixed():
    torch.manual_seed(0)
    gru = nn.GRU(2, 8, batch_first=True)
    fc = nn.Linear(8, 2)
    optimizer = torch.optim.SGD([*gru.parameters(), *fc.parameters()], lr=0.1)
    stream = torch.randn(3, 16, 2)
    state = None
    for start in range(0, 15, 5):
        out, state = gru(stream[:, start : start + 5], state)
        loss = F.mse_loss(fc(out), stream[:, start + 1 : start + 6])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        state = state.detach()
    return loss
