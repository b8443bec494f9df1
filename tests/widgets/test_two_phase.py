import numpy as np
import pytest
import torch

from course import npu
from course.widgets.two_phase import FAULTS, draw_call, moments

# The step at which each fault stops the program, and with what.
STOPS = {
    "none": (10, ""),
    "null-state": (5, "161001"),
    "null-bias": (5, "561002"),
    "fp32": (5, "161002"),
    "batch-first": (5, "561002"),
    "reshaped": (10, ""),
    "no-copy": (8, "uninitialised"),
    "half-size": (7, "161002"),
    "twice": (7, "spent-executor"),
    "early-free": (8, "use-after-free"),
    "no-wait": (9, "read-before-sync"),
    "no-free": (10, "leak"),
}


def words(step, fault="none", isbias=True, bidirection=True):
    return " ".join(text for text, _ in draw_call(step, fault, isbias, bidirection).labels)


def buffers(step, fault="none"):
    cells = draw_call(step, fault, True, True).cells
    return {cell.key: cell.text for cell in cells if cell.note.startswith("The buffer")}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_stops_where_the_simulator_stops_it(fault):
    seen = moments(fault, True, True)
    assert (len(seen), seen[-1].failure) == STOPS[fault]
    assert seen[-1].failure in words(10, fault)


def test_a_sound_call_gives_the_numbers_of_torch_and_leaks_nothing():
    last = moments("none", True, True)[-1]
    lstm, host = torch.nn.LSTM(4, 5, bidirectional=True), list(last.host.values())
    lstm.load_state_dict(dict(zip(lstm.state_dict(), map(torch.tensor, host[3:11]))))
    expected = lstm(torch.tensor(host[0]).float())[0].detach()
    np.testing.assert_allclose(last.host["yOut"], expected, atol=2e-3)
    assert last.device.leaks == ()
    assert "the answer is right" in words(10)


def test_a_reshaped_input_passes_every_check_and_is_wrong():
    assert "Every status is 0, and the answer is wrong" in words(10, "reshaped")


def test_a_batch_first_input_is_called_that():
    assert "x looks batch-first" in words(10, "batch-first")


def test_a_null_bias_is_harmless_without_isbias():
    assert "the answer is right" in words(10, "null-bias", isbias=False)


def test_the_output_is_unwritten_until_the_wait():
    assert buffers(7)["yOut"] == f"{6 * 3 * 10 * 2} B: empty"
    assert f"{moments('none', True, True)[-1].host['yOut'].flat[0]:.2f}" in buffers(8)["yOut"]
    assert buffers(7)["workspace"].startswith(f"{npu.workspace_size(6, 3, 4, 5, True):,}")


def test_a_leak_is_left_on_the_device():
    assert buffers(10) == {}
    assert list(buffers(10, "no-free")) == ["workspace"]
