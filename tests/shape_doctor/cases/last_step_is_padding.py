"""The last step of a right-padded batch is read, which for the shorter sentences comes
after padding.
"""

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

KIND = "padding-ignored"
SILENT = True


def broken():
    torch.manual_seed(0)
    embed = nn.Embedding(10, 5, padding_idx=0)
    lstm = nn.LSTM(5, 8)
    fc = nn.Linear(8, 2)
    sentences = [torch.tensor([4, 2, 7, 1, 9, 3]), torch.tensor([5, 8]), torch.tensor([6, 1, 2, 2])]
    y = torch.tensor([1, 0, 1])
    out, _ = lstm(embed(pad_sequence(sentences)))
    last = out[-1]
    loss = F.cross_entropy(fc(last), y)
    return loss


def fixed():
    torch.manual_seed(0)
    embed = nn.Embedding(10, 5, padding_idx=0)
    lstm = nn.LSTM(5, 8)
    fc = nn.Linear(8, 2)
    sentences = [torch.tensor([4, 2, 7, 1, 9, 3]), torch.tensor([5, 8]), torch.tensor([6, 1, 2, 2])]
    y = torch.tensor([1, 0, 1])
    out, _ = lstm(embed(pad_sequence(sentences)))
    ends = torch.tensor([len(s) - 1 for s in sentences])
    last = out[ends, torch.arange(len(sentences))]
    loss = F.cross_entropy(fc(last), y)
    return loss
