from itertools import product

import pytest
import torch
from torch import nn

from course.widgets.reach import B, F, H, T, draw_reach, measure_reach


def cells(layers=1, bidirectional=True, batch_first=True, follow="last"):
    return {c.key: c for c in draw_reach(layers, bidirectional, batch_first, follow).cells}


@pytest.mark.parametrize("setting", list(product((1, 3), (False, True), (False, True))))
def test_nudging_agrees_with_the_gradients_of_another_layer(setting):
    layers, bidirectional, batch_first = setting
    torch.manual_seed(0)
    lstm = nn.LSTM(F, H, layers, bidirectional=bidirectional, batch_first=batch_first)
    x = torch.randn(B, T, F, requires_grad=True)
    output, (h_n, _) = lstm(x)
    results = {"output": output.unflatten(2, (-1, H)), "h_n": h_n}
    for (name, *index), seen in measure_reach(*setting).seen.items():
        (gradient,) = torch.autograd.grad(results[name][tuple(index)].sum(), x, retain_graph=True)
        assert seen == [tuple(pair) for pair in gradient.any(2).nonzero().tolist()]


def test_the_backward_half_of_the_last_step_has_seen_one_input():
    drawn = cells()
    assert drawn["output:1:6:1"].links == ["x:1:6"]
    assert {key for key, cell in drawn.items() if cell.marked} == {"output:1:6:1", "x:1:6"}
    assert cells(layers=2)["output:1:6:1"].text == str(T)


def test_only_the_top_layers_states_are_also_in_the_output():
    drawn = cells(layers=2)
    assert drawn["h_n:2:1"].links[-1] == "output:1:6:0"
    assert drawn["h_n:3:1"].links[-1] == "output:1:0:1"
    assert drawn["h_n:0:1"].links == [f"x:1:{t}" for t in range(T)]


def test_a_forgotten_batch_first_mixes_the_samples():
    drawn = cells(bidirectional=False, batch_first=False)
    assert "has seen step 6 of samples 0 to 1" in drawn["output:1:6:0"].note
    assert sum(key.startswith("h_n") for key in drawn) == T


def test_measuring_leaves_the_learners_random_numbers_alone():
    before = torch.get_rng_state()
    measure_reach.__wrapped__(1, False, True)
    assert torch.equal(torch.get_rng_state(), before)
