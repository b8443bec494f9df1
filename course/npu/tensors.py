"""Tensors: descriptions of device memory, which own none of it."""

from collections.abc import Sequence

import numpy as np

from course.npu import calls, codes
from course.npu.calls import logged
from course.npu.device import current_device
from course.npu.failures import ModelDiagnostic
from course.npu.handles import Shape, Tensor, View, row_major
from course.npu.memory import Pointer


@logged
def aclCreateTensor(
    viewDims: Sequence[int] | None,
    viewDimsNum: int,
    dataType: int,
    stride: Sequence[int] | None,
    offset: int,
    format: int,
    storageDims: Sequence[int] | None,
    storageDimsNum: int,
    tensorData: Pointer | None,
) -> Tensor:
    """Describe device memory. Nothing is copied, and the buffer's size is not checked."""
    device = current_device()
    rank = calls.unsigned("viewDimsNum", viewDimsNum)
    shape = _sizes("viewDims", viewDims, rank)
    _sizes("storageDims", storageDims, calls.unsigned("storageDimsNum", storageDimsNum))
    view = View(
        shape,
        calls.integer("dataType", dataType),
        row_major(shape) if stride is None else _sizes("stride", stride, rank),
        calls.unsigned("offset", offset),
        aligned_address("tensorData", tensorData),
    )
    if calls.integer("format", format) != codes.ACL_FORMAT_ND:
        raise ModelDiagnostic("not-modelled", f"format is {format}. Pass ACL_FORMAT_ND.")
    device.tensors.append(Tensor(device.key, len(device.tensors) + 1, view))
    return device.tensors[-1]


@logged
def aclDestroyTensor(tensor: Tensor | None) -> int:
    """Release the description. Its memory still needs aclrtFree."""
    if live := calls.handle("tensor", tensor, Tensor):
        live.released = True
    return codes.ACL_SUCCESS


def aligned_address(name: str, value: object) -> Pointer | None:
    pointer = calls.handle(name, value, Pointer)
    if pointer and pointer.address % 32:
        raise ModelDiagnostic(
            "misaligned",
            f"{name} is {pointer.address:#x}, which is not a multiple of 32. Pass the start of "
            "the buffer, and move within it with the tensor's offset.",
        )
    return pointer


def _sizes(name: str, values: object, count: int) -> Shape:
    """The first `count` numbers of a C array."""
    if values is None and count == 0:
        return ()
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, Sequence):
        raise calls.wrong_type(name, values, f"a list or tuple of {count} whole numbers")
    if count > len(values):
        raise ModelDiagnostic(
            "short-buffer",
            f"The call reads {count} numbers from {name}, which has {len(values)}. The count "
            "is the number of axes.",
        )
    return tuple(calls.unsigned(f"{name}[{axis}]", values[axis]) for axis in range(count))
