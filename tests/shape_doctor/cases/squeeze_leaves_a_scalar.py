"""A bare squeeze() turns the prediction for a last batch of one sample into a scalar, and the
loss warns about its shape.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "squeeze-drops-batch"
SILENT = True


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    data = torch.utils.data.TensorDataset(torch.randn(9, 6, 3), torch.randn(9))
    losses = []
    for x, y in torch.utils.data.DataLoader(data, batch_size=4):
        out, _ = lstm(x)
        prediction = fc(out[:, -1]).squeeze()
        losses.append(F.mse_loss(prediction, y))
    return sum(losses)


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(3, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    data = torch.utils.data.TensorDataset(torch.randn(9, 6, 3), torch.randn(9))
    losses = []
    for x, y in torch.utils.data.DataLoader(data, batch_size=4):
        out, _ = lstm(x)
        prediction = fc(out[:, -1]).squeeze(-1)
        losses.append(F.mse_loss(prediction, y))
    return sum(losses)
