"""A bidirectional LSTM outputs twice hidden_size features, but the Linear head expects
hidden_size.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "bidirectional-width"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Sentiment(nn.Module):
        def __init__(self, hidden):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.lstm = nn.LSTM(5, hidden, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(hidden, 3)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return self.fc(out.mean(dim=1))

    model = Sentiment(8)
    tokens = torch.randint(0, 15, (4, 6))
    y = torch.tensor([2, 1, 0, 1])
    loss = F.cross_entropy(model(tokens), y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Sentiment(nn.Module):
        def __init__(self, hidden):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.lstm = nn.LSTM(5, hidden, batch_first=True, bidirectional=True)
            self.fc = nn.Linear(2 * hidden, 3)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return self.fc(out.mean(dim=1))

    model = Sentiment(8)
    tokens = torch.randint(0, 15, (4, 6))
    y = torch.tensor([2, 1, 0, 1])
    loss = F.cross_entropy(model(tokens), y)
    return loss
