"""view on the bidirectional final state joins neighbouring samples instead of each
sample's two directions.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "view-instead-of-permute"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = nn.GRU(3, 5, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(10, 2)

        def forward(self, x):
            _, h = self.gru(x)
            summary = h.view(x.size(0), -1)
            return self.fc(summary)

    model = Encoder()
    x = torch.randn(4, 7, 3)
    y = torch.tensor([0, 1, 1, 0])
    loss = F.cross_entropy(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = nn.GRU(3, 5, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(10, 2)

        def forward(self, x):
            _, h = self.gru(x)
            summary = h.transpose(0, 1).reshape(x.size(0), -1)
            return self.fc(summary)

    model = Encoder()
    x = torch.randn(4, 7, 3)
    y = torch.tensor([0, 1, 1, 0])
    loss = F.cross_entropy(model(x), y)
    return loss
