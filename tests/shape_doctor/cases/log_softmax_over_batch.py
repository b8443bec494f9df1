"""log_softmax runs over the batch axis of time-first output instead of over the classes."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "softmax-axis"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(2, 8)
            self.fc = nn.Linear(8, 3)

        def forward(self, x):
            out, _ = self.lstm(x)
            return F.log_softmax(self.fc(out), dim=1)

    model = Tagger()
    x = torch.randn(6, 4, 2)
    y = torch.randint(0, 3, (6, 4))
    loss = nn.NLLLoss()(model(x).view(-1, 3), y.view(-1))
    return loss


def fixed():
    torch.manual_seed(0)

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(2, 8)
            self.fc = nn.Linear(8, 3)

        def forward(self, x):
            out, _ = self.lstm(x)
            return F.log_softmax(self.fc(out), dim=2)

    model = Tagger()
    x = torch.randn(6, 4, 2)
    y = torch.randint(0, 3, (6, 4))
    loss = nn.NLLLoss()(model(x).view(-1, 3), y.view(-1))
    return loss
