"""The last step of a bidirectional output is used as the summary, but there the
backward direction has seen only one input.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "wrong-time-readout"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 5, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(10, 2)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1])

    model = Classifier()
    x = torch.randn(4, 7, 3)
    y = torch.tensor([1, 1, 0, 0])
    loss = F.cross_entropy(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 5, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(10, 2)

        def forward(self, x):
            _, (h, _) = self.lstm(x)
            return self.fc(torch.cat([h[-2], h[-1]], dim=1))

    model = Classifier()
    x = torch.randn(4, 7, 3)
    y = torch.tensor([1, 1, 0, 0])
    loss = F.cross_entropy(model(x), y)
    return loss
