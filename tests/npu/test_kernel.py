"""The arithmetic: the order of the gates, the precision, and agreement with PyTorch."""

from itertools import permutations

import numpy as np
import pytest
import torch


def test_the_gates_are_in_the_order_i_f_g_o(make_rig):
    def step(rows):
        weights = np.array(rows)[:, None]
        rig = make_rig((1, 1, 1, 1), False, False, x=1, initH=0, initC=0.5, wIh=weights, wHh=0)
        y, _, c = rig.plan().finish()
        return y.item(), c.item()

    right, *others = (step(rows) for rows in permutations([0.5, -1, 2, 1.5]))
    assert right == (0.51171875, 0.734375)
    assert np.abs(np.subtract(others, right)).max(axis=1).min() > 0.03


def test_the_cell_state_stays_fp32_between_steps(make_rig):
    # Each step adds 0.25 to 1024, where fp16 values are 1 apart.
    gates = np.array([[-np.log(3)], [30], [30], [0]])
    rig = make_rig((40, 1, 1, 1), False, False, x=1, initC=1024, wIh=gates, wHh=0)
    assert rig.plan().finish()[2].item() == 1034


def test_h_is_rounded_to_fp16_before_it_feeds_the_next_step(make_rig):
    # With the forget gate shut, only h carries over, so stopping to read it must change nothing.
    values = {"bIhOptional": np.repeat([0, -200, 0, 0], 8), "bHhOptional": 0}
    whole = make_rig((2, 64, 3, 8), True, False, **values)
    y = whole.plan().finish()[0]
    resumed = whole.host | {"x": whole.host["x"][1:], "initH": y[:1]}
    assert (make_rig((1, 64, 3, 8), True, False, **resumed).plan().finish()[0] == y[1:]).all()


def test_the_final_states_are_the_two_ends_of_y(rig):
    y, h, _ = rig.plan().finish()
    assert (h[0] == y[-1, :, :4]).all() and (h[1] == y[0, :, 4:]).all()


@pytest.mark.filterwarnings("error")
def test_saturated_gates_do_not_overflow(make_rig):
    y, _, _ = make_rig(x=60000).plan().finish()
    assert np.abs(y).max() <= 1


@pytest.mark.parametrize("seed", range(10))
def test_any_initial_state_agrees_with_torch(make_rig, seed):
    sizes = [int(size) for size in np.random.default_rng(seed).integers(1, 20, 4)]
    rig = make_rig(sizes, seed=seed)
    x, h, c, *weights = (torch.from_numpy(array).float() for array in rig.host.values())
    lstm = torch.nn.LSTM(*sizes[2:], bidirectional=True)
    lstm.load_state_dict(dict(zip(lstm.state_dict(), weights)))
    y, states = lstm(x, (h, c))
    for got, expected in zip(rig.plan().finish(), (y, *states)):
        np.testing.assert_allclose(got, expected.detach(), rtol=0, atol=2e-3)
