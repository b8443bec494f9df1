"""Positions are numbered along the batch axis, so every token of a sample gets the same
position embedding.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "length-from-batch-axis"
SILENT = True


def broken():
    torch.manual_seed(0)

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.tok = nn.Embedding(12, 8)
            self.pos = nn.Embedding(10, 8)
            self.block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
            self.fc = nn.Linear(8, 3)

        def forward(self, tokens):
            steps = torch.arange(tokens.shape[0])[:, None]
            return self.fc(self.block(self.tok(tokens) + self.pos(steps)))

    model = Tagger()
    tokens = torch.randint(0, 12, (4, 6))
    tags = torch.randint(0, 3, (4, 6))
    loss = F.cross_entropy(model(tokens).transpose(1, 2), tags)
    return loss


def fixed():
    torch.manual_seed(0)

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.tok = nn.Embedding(12, 8)
            self.pos = nn.Embedding(10, 8)
            self.block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True)
            self.fc = nn.Linear(8, 3)

        def forward(self, tokens):
            steps = torch.arange(tokens.shape[1])[None, :]
            return self.fc(self.block(self.tok(tokens) + self.pos(steps)))

    model = Tagger()
    tokens = torch.randint(0, 12, (4, 6))
    tags = torch.randint(0, 3, (4, 6))
    loss = F.cross_entropy(model(tokens).transpose(1, 2), tags)
    return loss
