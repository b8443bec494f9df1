import re

import pytest
import torch
from torch import nn

from course.widgets.memory import draw_memory

every_size = pytest.mark.parametrize(
    ("B", "T", "F", "H"), [(2, 6, 50, 8), (256, 48, 6, 32), (4, 12, 2, 64)]
)


def drawn_bytes(training, **sizes):
    cells = draw_memory(training, **sizes).cells
    found = {cell.key: re.search(r"or ([\d,]+) bytes", cell.note) for cell in cells}
    return {key: int(match[1].replace(",", "")) for key, match in found.items() if match}


def run_loop(B, T, F, H):
    """The cell, its input, its last state, and the storage that autograd saved, by address."""
    cell, x, saved = nn.LSTMCell(F, H), torch.randn(B, T, F), {}

    def record(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    h, c = torch.zeros(B, H), torch.zeros(B, H)
    with torch.autograd.graph.saved_tensors_hooks(record, lambda tensor: tensor):
        for step in x.unbind(1):
            h, c = cell(step, (h, c))
    return cell, x, (h, c), saved


@every_size
def test_training_is_drawn_as_the_bytes_of_real_tensors(B, T, F, H):
    cell, x, (h, _), saved = run_loop(B, T, F, H)
    optimiser = torch.optim.Adam(cell.parameters())
    h.sum().backward()
    optimiser.step()
    for tensor in (x, *cell.parameters()):
        saved.pop(tensor.data_ptr(), None)
    averages = [s[name] for s in optimiser.state.values() for name in ("exp_avg", "exp_avg_sq")]
    assert drawn_bytes(True, B=B, T=T, F=F, H=H) == {
        "batch": x.nbytes,
        "weights": sum(p.nbytes for p in cell.parameters()),
        "gradients": sum(p.grad.nbytes for p in cell.parameters()),
        "Adam": sum(average.nbytes for average in averages),
        "activations": sum(storage.nbytes() for storage in saved.values()),
    }


@every_size
def test_forecasting_keeps_only_the_latest_state(B, T, F, H):
    with torch.no_grad():
        cell, x, (h, c), saved = run_loop(B, T, F, H)
    assert not saved
    assert drawn_bytes(False, B=B, T=T, F=F, H=H) == {
        "batch": x.nbytes,
        "weights": sum(p.nbytes for p in cell.parameters()),
        "state": h.nbytes + c.nbytes,
    }


def test_each_saving_is_that_of_the_picture_with_the_size_halved():
    sizes = {"B": 256, "T": 48, "F": 6, "H": 32}
    total = sum(drawn_bytes(True, **sizes).values())
    texts = {cell.key: cell.text for cell in draw_memory(True, **sizes).cells}
    for letter, size in sizes.items():
        halved = sum(drawn_bytes(True, **sizes | {letter: size // 2}).values())
        assert texts[letter].endswith(f" {1 - halved / total:.0%}")
