"""Tensors: descriptions of device memory, which own none of it."""

from collections.abc import Sequence

import numpy as np

from course.language import _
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
        raise ModelDiagnostic("not-modelled", _("Pass ACL_FORMAT_ND as the format."))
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
        text = _(
            "The address in {name} is not a multiple of 32. Pass the start of the buffer, and "
            "move within it with the tensor's offset.",
            name=name,
        )
        raise ModelDiagnostic("misaligned", text)
    return pointer


def _sizes(name: str, values: object, count: int) -> Shape:
    """The first `count` numbers of a C array."""
    if values is None and count == 0:
        return ()
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, Sequence):
        raise calls.wrong_type(values, _("{name} must be a list or tuple of sizes.", name=name))
    if count > len(values):
        text = _("{name} must hold {count} numbers, one for each axis.", name=name, count=count)
        raise ModelDiagnostic("short-buffer", text)
    return tuple(calls.unsigned(f"{name}[{axis}]", values[axis]) for axis in range(count))
