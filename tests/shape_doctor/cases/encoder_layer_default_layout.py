"""The TransformerEncoderLayer was built without batch_first=True, so samples attend to
each other.
"""

import torch
import torch.nn as nn

KIND = "batch-first-mismatch"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Regressor(nn.Module):
        def __init__(self):
            super().__init__()
            self.proj = nn.Linear(2, 8)
            self.block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)
            self.head = nn.Linear(8, 1)

        def forward(self, x):
            z = self.block(self.proj(x))
            return self.head(z.mean(dim=1))

    model = Regressor()
    x = torch.randn(5, 7, 2)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Regressor(nn.Module):
        def __init__(self):
            super().__init__()
            self.proj = nn.Linear(2, 8)
            self.block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
            self.head = nn.Linear(8, 1)

        def forward(self, x):
            z = self.block(self.proj(x))
            return self.head(z.mean(dim=1))

    model = Regressor()
    x = torch.randn(5, 7, 2)
    y = torch.randn(5, 1)
    loss = nn.MSELoss()(model(x), y)
    return loss
