"""Whole calls in one line. Each uses a device of its own, so the caller's is never disturbed."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from course.errors import CourseError
from course.language import _
from course.npu.codes import ACL_ERROR_RT_MEMORY_ALLOCATION
from course.npu.device import Device
from course.npu.layer import host_arrays, too_large
from course.npu.staged import call_operator, ok
from course.npu.tiling import OUTPUTS, workspace_bytes

if TYPE_CHECKING:
    import torch


def run_lstm(
    lstm: "torch.nn.LSTM", x: "torch.Tensor"
) -> tuple["torch.Tensor", "torch.Tensor", "torch.Tensor"]:
    """Run a one-layer LSTM on x of shape (T, B, I) from zero states, through the two phases.

    Returns (y, h_n, c_n): fp16 values, in tensors of x's dtype and without gradients.
    """
    import torch

    arrays = run_arrays(host_arrays(lstm, x))
    y, h_n, c_n = (torch.from_numpy(arrays[name]).to(x) for name in OUTPUTS)
    return y, h_n, c_n


def workspace_size(
    time_steps: int, batch: int, input_size: int, hidden_size: int, bias: bool
) -> int:
    """The bytes that phase 1 asks for, by the published tiling source, in either direction."""
    sizes = dict(locals())
    del sizes["bias"]
    for name, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
            text = _(
                "{name} must be a whole number above 0, not {size}.", name=name, size=repr(size)
            )
            raise CourseError(text)
    if not isinstance(bias, Integral | np.bool_) or bias not in (0, 1):
        raise CourseError(_("{name} must be True or False.", name="bias"))
    return workspace_bytes(int(time_steps), int(batch), int(input_size), int(hidden_size), bias)


def run_arrays(arrays: dict[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    """Make the whole call on `host_arrays`. Returns those in use, with the outputs filled in."""
    host = {name: array for name, array in arrays.items() if array is not None}
    with Device():
        status = call_operator(
            host, isbias="bIhOptional" in host, bidirection="wIhReverseOptional" in host
        )
    if status == ACL_ERROR_RT_MEMORY_ALLOCATION:
        raise too_large()
    ok(status)
    return host
