"""A needless squeeze(0) removes the batch axis when the batch holds one sample."""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "squeeze-drops-batch"
SILENT = False


def broken():
    torch.manual_seed(0)

    class Sentiment(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.gru = nn.GRU(5, 8, bidirectional=True)
            self.fc = nn.Linear(16, 1)

        def forward(self, tokens):
            _, h = self.gru(self.embed(tokens))
            both = torch.cat([h[0], h[1]], dim=1)
            return self.fc(both.squeeze(0))

    model = Sentiment()
    tokens = torch.randint(0, 15, (6, 1))
    y = torch.tensor([1.0])
    logits = model(tokens).squeeze(1)
    loss = F.binary_cross_entropy_with_logits(logits, y)
    return loss


def fixed():
    torch.manual_seed(0)

    class Sentiment(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(15, 5)
            self.gru = nn.GRU(5, 8, bidirectional=True)
            self.fc = nn.Linear(16, 1)

        def forward(self, tokens):
            _, h = self.gru(self.embed(tokens))
            both = torch.cat([h[0], h[1]], dim=1)
            return self.fc(both)

    model = Sentiment()
    tokens = torch.randint(0, 15, (6, 1))
    y = torch.tensor([1.0])
    logits = model(tokens).squeeze(1)
    loss = F.binary_cross_entropy_with_logits(logits, y)
    return loss
