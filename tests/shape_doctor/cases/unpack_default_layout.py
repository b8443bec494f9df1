"""pad_packed_sequence was called without batch_first=True, so it returns time-first
output for batch-first targets.
"""

import torch
import torch.nn as nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

KIND = "batch-first-mismatch"
SILENT = False


def broken():
    torch.manual_seed(0)
    lstm = nn.LSTM(2, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(3, 5, 2)
    y = torch.randn(3, 5)
    lengths = torch.tensor([5, 4, 2])
    packed, _ = lstm(pack_padded_sequence(x, lengths, batch_first=True))
    out, _ = pad_packed_sequence(packed)
    errors = (fc(out).squeeze(-1) - y) ** 2
    real = torch.arange(5) < lengths.unsqueeze(1)
    loss = errors[real].mean()
    return loss


def fixed():
    torch.manual_seed(0)
    lstm = nn.LSTM(2, 8, batch_first=True)
    fc = nn.Linear(8, 1)
    x = torch.randn(3, 5, 2)
    y = torch.randn(3, 5)
    lengths = torch.tensor([5, 4, 2])
    packed, _ = lstm(pack_padded_sequence(x, lengths, batch_first=True))
    out, _ = pad_packed_sequence(packed, batch_first=True)
    errors = (fc(out).squeeze(-1) - y) ** 2
    real = torch.arange(5) < lengths.unsqueeze(1)
    loss = errors[real].mean()
    return loss
