"""The last start position leaves no room for the shifted target, so that slice is silently one
step short.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F

KIND = "sequence-length-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)
    text = torch.randint(0, 12, (40,))
    steps = 8
    starts = [0, 11, len(text) - steps]
    inputs = torch.zeros(len(starts), steps, dtype=torch.long)
    targets = torch.zeros(len(starts), steps, dtype=torch.long)
    for row, start in enumerate(starts):
        inputs[row] = text[start : start + steps]
        targets[row] = text[start + 1 : start + steps + 1]
    embed = nn.Embedding(12, 5)
    gru = nn.GRU(5, 7, batch_first=True)
    fc = nn.Linear(7, 12)
    out, _ = gru(embed(inputs))
    loss = F.cross_entropy(fc(out).flatten(0, 1), targets.flatten())
    return loss


def fixed():
    torch.manual_seed(0)
    text = torch.randint(0, 12, (40,))
    steps = 8
    starts = [0, 11, len(text) - steps - 1]
    inputs = torch.zeros(len(starts), steps, dtype=torch.long)
    targets = torch.zeros(len(starts), steps, dtype=torch.long)
    for row, start in enumerate(starts):
        inputs[row] = text[start : start + steps]
        targets[row] = text[start + 1 : start + steps + 1]
    embed = nn.Embedding(12, 5)
    gru = nn.GRU(5, 7, batch_first=True)
    fc = nn.Linear(7, 12)
    out, _ = gru(embed(inputs))
    loss = F.cross_entropy(fc(out).flatten(0, 1), targets.flatten())
    return loss
