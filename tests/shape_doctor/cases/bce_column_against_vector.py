"""BCELoss needs equal shapes, but the probabilities are a column and the labels a vector."""

import torch
import torch.nn as nn

KIND = "target-shape-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Spam(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.lstm = nn.LSTM(5, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return torch.sigmoid(self.fc(out[:, -1]))

    model = Spam()
    criterion = nn.BCELoss()
    tokens = torch.randint(0, 15, (4, 6))
    y = torch.tensor([1.0, 0.0, 1.0, 0.0])
    probs = model(tokens)
    loss = criterion(probs, y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Spam(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.lstm = nn.LSTM(5, 8, batch_first=True)
            self.fc = nn.Linear(8, 1)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return torch.sigmoid(self.fc(out[:, -1]))

    model = Spam()
    criterion = nn.BCELoss()
    tokens = torch.randint(0, 15, (4, 6))
    y = torch.tensor([1.0, 0.0, 1.0, 0.0])
    probs = model(tokens)
    loss = criterion(probs.squeeze(1), y)
    return loss
