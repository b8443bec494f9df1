"""The data is batch-first but the LSTM was built without batch_first=True, so it recurs
across samples.
"""

import torch
import torch.nn as nn

KIND = "batch-first-mismatch"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8)
            self.fc = nn.Linear(8, 2)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1, :])

    model = Classifier()
    x = torch.randn(4, 6, 3)
    y = torch.tensor([0, 1, 1, 0])
    loss = nn.CrossEntropyLoss()(model(x), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 8, batch_first=True)
            self.fc = nn.Linear(8, 2)

        def forward(self, x):
            out, _ = self.lstm(x)
            return self.fc(out[:, -1, :])

    model = Classifier()
    x = torch.randn(4, 6, 3)
    y = torch.tensor([0, 1, 1, 0])
    loss = nn.CrossEntropyLoss()(model(x), y)
    return loss
