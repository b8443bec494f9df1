from itertools import product

import numpy as np
import pytest
import torch

from course import npu
from course.catalog import EXERCISES
from course.errors import CourseError
from course.npu.staged import BadStatus, call_operator
from course.npu.tiling import INPUTS


@pytest.fixture
def lstm():
    torch.manual_seed(0)
    return torch.nn.LSTM(4, 5).requires_grad_(False)


def test_it_fills_the_outputs_in_place(lstm):
    x = torch.randn(6, 3, 4)
    arrays = npu.host_arrays(lstm, x)
    assert call_operator(arrays, isbias=True, bidirection=False) == 0
    np.testing.assert_allclose(arrays["yOut"], lstm(x)[0], atol=2e-3)


def test_a_refusal_leaves_its_text_and_nothing_else_with_the_caller(lstm):
    arrays = npu.host_arrays(lstm, torch.randn(6, 3, 4))
    with npu.Device() as device:
        assert call_operator(arrays, isbias=True, bidirection=False, batchFirst=True) == 561002
        assert "batchFirst" in npu.aclGetRecentErrMsg()
    assert device.snapshot().leaks == ()


@pytest.mark.parametrize(
    "arrays, words",
    [
        ({"h_0": np.zeros(1, np.float16)}, "no parameter 'h_0'"),
        ({"x": np.zeros(1)}, "x is float64"),
        ({"x": torch.zeros(1).half()}, "Pass a NumPy array"),
    ],
)
def test_what_cannot_be_described_is_named(arrays, words):
    with pytest.raises(CourseError, match=words):
        call_operator(arrays, isbias=True, bidirection=False)


def test_each_status_is_an_error_of_its_own_kind():
    assert [BadStatus(code).kind for code in (161001, 561002)] == ["status-161001", "status-561002"]


def test_the_exercises_worked_by_hand_agree_with_the_simulator():
    for switches in product([False, True], repeat=2):
        shapes = npu.tensor_shapes(2, 3, 4, 5, *switches)
        assert EXERCISES["operator_shapes"].oracle(2, 3, 4, 5, *switches) == shapes
        passed = {n: shapes[n] or s for n, s in npu.tensor_shapes(2, 3, 4, 5, True, True).items()}
        for null, fp32 in product([None, *shapes], [None, "x", "bHhReverseOptional"]):
            arrays = {n: np.zeros(s, "f4" if n == fp32 else "f2") for n, s in passed.items()}
            arrays.pop(null, None)
            with npu.Device():
                status = call_operator(arrays, isbias=switches[0], bidirection=switches[1])
            lists = [null] if null else [], [fp32] if fp32 in arrays else []
            assert EXERCISES["foresee_status"].oracle(*lists, *switches) == status


def test_the_stack_of_calls_agrees_with_torch():
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(4, 5, 3, bidirectional=True).requires_grad_(False)
    x, h, c = torch.randn(7, 2, 4), torch.randn(6, 2, 5), torch.randn(6, 2, 5)
    y, (h_n, _) = lstm(x, (h, c))
    results = EXERCISES["stack_on_npu"].oracle(lstm, x, h, c)
    torch.testing.assert_close(results, (y, h_n), rtol=0, atol=2e-3)


def test_the_exercises_judged_by_the_simulator_agree_with_torch(lstm):
    x, h, c = torch.randn(6, 3, 4), torch.randn(1, 3, 5), torch.randn(1, 3, 5)
    arrays = npu.host_arrays(lstm, x)
    weights = {name: arrays[name] for name in INPUTS[3:7]}

    whole = EXERCISES["two_phase_call"]
    inputs = {"x": arrays["x"], "h": h.half().numpy(), "c": c.half().numpy(), "weights": weights}
    y, states = lstm(x, (h, c))
    for mine, theirs in zip(whole.observe(whole.oracle, inputs), (y, *states), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=2e-3)

    pieces = EXERCISES["feed_in_pieces"]
    inputs = {"pieces": arrays["x"].reshape(3, 2, 3, 4), "weights": weights}
    np.testing.assert_allclose(pieces.observe(pieces.oracle, inputs), lstm(x)[0], atol=2e-3)
