import pytest
import torch
from torch import nn

from course.errors import CourseError
from course.widgets.recall import recall_explorer, record_gates, set_by_hand


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("bias", [True, False])
def test_the_recorded_gates_make_the_layers_own_memory(batch_first, bias):
    torch.manual_seed(0)
    lstm, x = nn.LSTM(9, 4, bias=bias, batch_first=batch_first), torch.randn(3, 7, 9)
    i, f, g, c = record_gates(lstm, x).values()
    torch.testing.assert_close(c[:, 1:], (f[:, 1:] * c[:, :-1] + (i * g)[:, 1:]))
    torch.testing.assert_close(c[:, -1], lstm(x if batch_first else x.transpose(0, 1))[1][1][0])


def test_the_default_layer_recalls_the_marked_symbol():
    lstm, x = set_by_hand()
    digits = (record_gates(lstm, x)["c"][:, -1] > 0).long()
    assert torch.equal(digits @ torch.tensor([1, 2, 4]), x[x[:, :, 8] == 1][:, :8].argmax(dim=1))


def test_it_opens_on_the_unit_that_follows_the_mark_and_explains_that_step():
    lstm, x = set_by_hand()
    with torch.no_grad():
        lstm.weight_ih_l0[:2, 8] = 0
    explorer = recall_explorer(lstm, x)
    assert explorer.controls["unit"].value == 2
    (marked,) = [cell for cell in explorer.picture.cells if cell.marked]
    step = x[explorer.controls["sample"].value, :, 8].argmax()
    assert marked.note.startswith(f"Step {step} reads symbol {marked.text}.")
    assert "i × g = 1.00 ×" in marked.note


def test_it_leaves_the_learners_random_numbers_alone():
    before = torch.get_rng_state()
    recall_explorer()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("layer", "shape", "cause"),
    [
        (nn.GRU(9, 4), (3, 7, 9), "nn.LSTM"),
        (nn.LSTM(9, 4, 2), (3, 7, 9), "one layer"),
        (nn.LSTM(9, 4, bidirectional=True), (3, 7, 9), "one direction"),
        (nn.LSTM(9, 4), (7, 9), "shape"),
        (nn.LSTM(9, 4), (0, 7, 9), "shape"),
        (nn.LSTM(2, 4), (3, 7, 9), "9 features"),
        (nn.LSTM(9, 4), (3, 51, 9), "50 steps"),
    ],
)
def test_what_it_cannot_draw_is_refused_with_the_cause(layer, shape, cause):
    with pytest.raises(CourseError, match=cause):
        recall_explorer(layer, torch.zeros(shape))
