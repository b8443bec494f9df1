"""run_lstm and workspace_size."""

import numpy as np
import pytest
import torch
from torch import nn

from course import npu
from course.errors import CourseError


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_run_lstm_agrees_with_torch(seed, both, bias):
    torch.manual_seed(seed)
    # Drawn on a log scale, so that axes of size one come up as well as long sequences.
    largest = np.array([250, 20, 50, 100])
    steps, batch, features, hidden = map(int, largest ** np.random.default_rng(seed).random(4))
    lstm = nn.LSTM(features, hidden, bias=bias, bidirectional=both)
    x = torch.randn(steps, batch, features)
    results = npu.run_lstm(lstm, x)
    # With one hidden unit the weights reach ±1, and over many inputs merely rounding the operands
    # to fp16 can move y by more than 2e-3. The comparison below covers that size too.
    if hidden > 1:
        torch.testing.assert_close(results[0], lstm(x)[0], rtol=0, atol=2e-3)
    y, (h_n, c_n) = lstm.half().float()(x.half().float())
    for got, expected, rtol in zip(results, (y, h_n, c_n), (0, 0, 1e-3)):
        torch.testing.assert_close(got, expected, rtol=rtol, atol=5e-4)
        assert torch.equal(got, got.half().float())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_run_lstm_takes_any_float_view_and_never_calls_the_layer(dtype):
    lstm = nn.LSTM(2, 4)
    x = torch.randn(3, 5, 2, dtype=dtype, requires_grad=True).transpose(0, 1)
    expected = lstm(x.float())[0]
    lstm.forward = None
    y, _, _ = npu.run_lstm(lstm, x)
    assert y.dtype == dtype
    torch.testing.assert_close(y.float(), expected, rtol=0, atol=4e-3)


@pytest.mark.parametrize(
    "lstm, x, fragment",
    [
        (nn.GRU(2, 4), torch.zeros(5, 3, 2), "not GRU"),
        (nn.LSTM(2, 4, num_layers=2), torch.zeros(5, 3, 2), "num_layers=2"),
        (nn.LSTM(2, 4, proj_size=3), torch.zeros(5, 3, 2), "proj_size=3"),
        (nn.LSTM(2, 4, batch_first=True), torch.zeros(5, 3, 2), "batch_first=True"),
        (nn.LSTM(2, 4), np.zeros((5, 3, 2)), "not ndarray"),
        (nn.LSTM(2, 4), torch.zeros(5, 2), "unsqueeze"),
        (nn.LSTM(2, 4), torch.zeros(5, 2, 3), "input_size=2"),
        (nn.LSTM(2, 4), torch.zeros(0, 3, 2), "at least one"),
        (nn.LSTM(2, 4), torch.zeros(5, 3, 2, dtype=torch.int64), "floating point"),
        (nn.LSTM(2, 4), torch.full((5, 3, 2), 1e5), "65504"),
        (nn.LSTM(2, 4), torch.zeros(2).expand(10**6, 10**6, 2), "1 GiB"),
        (nn.LSTM(1, 1), torch.zeros(2 * 10**6, 1, 1), "1 GiB"),  # only the workspace is too large
    ],
)
def test_run_lstm_explains_what_it_cannot_take(lstm, x, fragment):
    with npu.Device() as device, pytest.raises(CourseError, match=fragment):
        npu.run_lstm(lstm, x)
    assert device.snapshot() == npu.Device().snapshot()


@pytest.mark.parametrize(
    "arguments, name",
    [
        ((0, 1, 1, 1, True), "time_steps"),
        ((1, -1, 1, 1, True), "batch"),
        ((1, 1, 2.5, 1, True), "input_size"),
        ((1, 1, 1, True, 1), "hidden_size"),
        ((1, 1, 1, 1, "no"), "bias"),
    ],
)
def test_workspace_size_explains_what_it_cannot_take(arguments, name):
    with pytest.raises(CourseError, match=f"^{name} must be"):
        npu.workspace_size(*arguments)


def test_workspace_size_allocates_nothing_and_cannot_overflow():
    assert npu.workspace_size(*np.full(4, 10**7), True) > 4 * 10**21


def test_the_shortcuts_leave_a_call_in_progress_alone(rig, device):
    assert rig.plan().phase_2() == 0
    before = device.snapshot()
    npu.run_lstm(nn.LSTM(2, 4), torch.zeros(5, 3, 2))
    npu.workspace_size(5, 3, 2, 4, True)
    assert device.snapshot() == before
