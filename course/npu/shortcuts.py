"""Whole calls in one line. Each uses a device of its own, so the caller's is never disturbed."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from course.errors import CourseError
from course.npu import codes, runtime, two_phase
from course.npu.device import Device
from course.npu.handles import Ref, Shape, Tensor
from course.npu.layer import host_arrays, too_large
from course.npu.memory import Pointer
from course.npu.tensors import aclCreateTensor, aclDestroyTensor
from course.npu.tiling import INPUTS, OUTPUTS, tensor_shapes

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
    sizes = {
        "time_steps": time_steps,
        "batch": batch,
        "input_size": input_size,
        "hidden_size": hidden_size,
    }
    for name, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, Integral) or size < 1:
            raise CourseError(f"{name} must be a whole number of at least 1, not {size!r}.")
    if not isinstance(bias, Integral | np.bool_) or bias not in (0, 1):
        raise CourseError(f"bias must be True or False, not {bias!r}.")
    steps, batch, features, hidden = (int(size) for size in sizes.values())
    shapes = tensor_shapes(steps, batch, features, hidden, bias, bidirectional=False)
    with Device():
        _start()
        # Phase 1 reads no values, so these tensors need no memory.
        size, _ = _phase_1({name: _tensor(shape, None) for name, shape in shapes.items() if shape})
    return size.value


def run_arrays(arrays: dict[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    """Make the whole call on `host_arrays`. Returns those in use, with the outputs filled in."""
    host = {name: array for name, array in arrays.items() if array is not None}
    with Device():
        _start()
        stream = Ref()
        _check(runtime.aclrtCreateStream(stream))
        buffers = {name: _allocate(array.nbytes) for name, array in host.items()}
        for name, array in host.items():
            if name in INPUTS:
                _copy(buffers[name], array, array.nbytes, codes.ACL_MEMCPY_HOST_TO_DEVICE)
        tensors = {name: _tensor(array.shape, buffers[name]) for name, array in host.items()}

        size, executor = _phase_1(tensors)
        workspace = _allocate(size.value)
        _check(two_phase.aclnnBidirectionLSTM(workspace, size.value, executor.value, stream.value))
        _check(runtime.aclrtSynchronizeStream(stream.value))
        for name in OUTPUTS:
            _copy(host[name], buffers[name], host[name].nbytes, codes.ACL_MEMCPY_DEVICE_TO_HOST)

        for tensor in tensors.values():
            _check(aclDestroyTensor(tensor))
        for buffer in (*buffers.values(), workspace):
            _check(runtime.aclrtFree(buffer))
        _check(runtime.aclrtDestroyStream(stream.value))
        _check(runtime.aclrtResetDevice(0))
        _check(runtime.aclFinalize())
    return host


def _check(status: int) -> None:
    if status == codes.ACL_ERROR_RT_MEMORY_ALLOCATION:
        raise too_large()
    if status != codes.ACL_SUCCESS:
        raise CourseError(f"Status {status} from {runtime.aclGetRecentErrMsg()}")


def _start() -> None:
    _check(runtime.aclInit(None))
    _check(runtime.aclrtSetDevice(0))


def _allocate(size: int) -> Pointer:
    pointer = Ref()
    _check(runtime.aclrtMalloc(pointer, size, codes.ACL_MEM_MALLOC_HUGE_FIRST))
    return pointer.value


def _copy(target: runtime.Memory, source: runtime.Memory, count: int, kind: int) -> None:
    _check(runtime.aclrtMemcpy(target, count, source, count, kind))


def _tensor(shape: Shape, data: Pointer | None) -> Tensor:
    rank = len(shape)
    return aclCreateTensor(
        shape, rank, codes.ACL_FLOAT16, None, 0, codes.ACL_FORMAT_ND, shape, rank, data
    )


def _phase_1(tensors: dict[str, Tensor]) -> tuple[Ref, Ref]:
    size, executor = Ref(), Ref()
    status = two_phase.aclnnBidirectionLSTMGetWorkspaceSize(
        **{name: tensors.get(name) for name in INPUTS + OUTPUTS},
        numLayers=1,
        isbias="bIhOptional" in tensors,
        batchFirst=False,
        bidirection="wIhReverseOptional" in tensors,
        workspaceSize=size,
        executor=executor,
    )
    _check(status)
    return size, executor
