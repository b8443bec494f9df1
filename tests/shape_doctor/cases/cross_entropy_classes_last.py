"""CrossEntropyLoss wants classes on axis 1 but the per-step logits have them last."""

import torch
import torch.nn as nn

KIND = "channel-axis-order"
SILENT = False


def broken():
    torch.manual_seed(0)

    class WordModel(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(13, 5)
            self.lstm = nn.LSTM(5, 8, batch_first=True)
            self.fc = nn.Linear(8, 13)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return self.fc(out)

    model = WordModel()
    criterion = nn.CrossEntropyLoss()
    text = torch.randint(0, 13, (4, 7))
    inputs, targets = text[:, :-1], text[:, 1:]
    logits = model(inputs)
    loss = criterion(logits, targets)
    return loss


def fixed():
    torch.manual_seed(0)

    class WordModel(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(13, 5)
            self.lstm = nn.LSTM(5, 8, batch_first=True)
            self.fc = nn.Linear(8, 13)

        def forward(self, tokens):
            out, _ = self.lstm(self.embed(tokens))
            return self.fc(out)

    model = WordModel()
    criterion = nn.CrossEntropyLoss()
    text = torch.randint(0, 13, (4, 7))
    inputs, targets = text[:, :-1], text[:, 1:]
    logits = model(inputs)
    loss = criterion(logits.permute(0, 2, 1), targets)
    return loss
