"""Small models and batches for the exercises in which a learner trains. None of it is secret."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from course.checking import Draw

Batch = tuple[Tensor, Tensor]
SECONDS = 30  # a process's first optimiser imports much of PyTorch


class FixedDropout(nn.Dropout):
    """Drops every second unit, so that no mark depends on how many random numbers a loop draws."""

    def forward(self, input: Tensor) -> Tensor:
        return input * 2 * (torch.arange(input.shape[-1]) % 2 == 0) if self.training else input


class Forecaster(nn.Module):
    """(B, T, F) to (B,)."""

    def __init__(self, features: int, hidden: int = 4) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, batch_first=True)
        self.dropout = FixedDropout()
        self.head = nn.Linear(hidden, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.dropout(self.lstm(x)[0][:, -1])).squeeze(-1)


def batches(draw: Draw) -> list[Batch]:
    """Three batches of B samples, and a short last one."""
    whole = [(draw.randn("B T F"), draw.randn("B")) for _ in range(3)]
    return [*whole, (draw.randn("1 T F"), draw.randn("1"))]


def weights_of(model: nn.Module) -> Tensor:
    return nn.utils.parameters_to_vector(model.parameters()).detach()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
