"""The call cut into stages that repair nothing, so that lessons can skip, repeat or spoil one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from course import npu
from course.errors import CourseError
from course.npu.tiling import AXES, INPUTS, OUTPUTS

STAGES = (
    "start",
    "allocate",
    "copy_in",
    "describe",
    "phase_1",
    "reserve",
    "phase_2",
    "wait",
    "copy_out",
    "release",
)
_DATA_TYPES = {"float16": npu.ACL_FLOAT16, "float32": npu.ACL_FLOAT}


class BadStatus(CourseError):
    """A call returned something other than ACL_SUCCESS. As in C++, the number is all it says."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


def ok(status: int) -> None:
    """Raise unless the status is ACL_SUCCESS."""
    if status != npu.ACL_SUCCESS:
        raise BadStatus(status)


@dataclass
class StagedCall:
    """One call on the current device. `host` holds the arrays that are not null, by parameter."""

    host: dict[str, np.ndarray]
    isbias: bool
    bidirection: bool
    batchFirst: bool = False
    numLayers: int = 1
    buffers: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, Any] = field(default_factory=dict)
    stream: npu.Ref = field(default_factory=npu.Ref)
    size: npu.Ref = field(default_factory=npu.Ref)
    executor: npu.Ref = field(default_factory=npu.Ref)

    def run(self, stages: Iterable[str] = STAGES) -> None:
        for stage in stages:
            getattr(self, stage)()

    def start(self) -> None:
        ok(npu.aclInit(None))
        ok(npu.aclrtSetDevice(0))
        ok(npu.aclrtCreateStream(self.stream))

    def allocate(self) -> None:
        for name, array in self.host.items():
            self._malloc(name, array.nbytes)

    def copy_in(self, names: Iterable[str] = INPUTS) -> None:
        for name in filter(self.host.__contains__, names):
            array, kind = self.host[name], npu.ACL_MEMCPY_HOST_TO_DEVICE
            ok(npu.aclrtMemcpy(self.buffers[name], array.nbytes, array, array.nbytes, kind))

    def describe(self) -> None:
        for name, array in self.host.items():
            dims, data_type = (array.shape, array.ndim), _DATA_TYPES[array.dtype.name]
            self.tensors[name] = npu.aclCreateTensor(
                *dims, data_type, None, 0, npu.ACL_FORMAT_ND, *dims, self.buffers[name]
            )

    def phase_1(self) -> None:
        arguments = [
            *map(self.tensors.get, INPUTS),
            *(self.numLayers, self.isbias, self.batchFirst, self.bidirection),
            *map(self.tensors.get, OUTPUTS),
            *(self.size, self.executor),
        ]
        ok(npu.aclnnBidirectionLSTMGetWorkspaceSize(*arguments))  # type: ignore[arg-type]

    def reserve(self) -> None:
        self._malloc("workspace", self.size.value)

    def phase_2(self) -> None:
        values = self.size.value, self.executor.value, self.stream.value
        ok(npu.aclnnBidirectionLSTM(self.buffers["workspace"], *values))

    def wait(self) -> None:
        ok(npu.aclrtSynchronizeStream(self.stream.value))

    def copy_out(self) -> None:
        for name in OUTPUTS:
            array, kind = self.host[name], npu.ACL_MEMCPY_DEVICE_TO_HOST
            ok(npu.aclrtMemcpy(array, array.nbytes, self.buffers[name], array.nbytes, kind))

    def release(self) -> None:
        for tensor in self.tensors.values():
            ok(npu.aclDestroyTensor(tensor))
        for buffer in self.buffers.values():
            ok(npu.aclrtFree(buffer))
        ok(npu.aclrtDestroyStream(self.stream.value))
        ok(npu.aclrtResetDevice(0))
        ok(npu.aclFinalize())

    def _malloc(self, name: str, size: int) -> None:
        pointer = npu.Ref()
        ok(npu.aclrtMalloc(pointer, size, npu.ACL_MEM_MALLOC_HUGE_FIRST))
        self.buffers[name] = pointer.value


def call_operator(
    arrays: Mapping[str, np.ndarray | None],
    *,
    isbias: bool,
    bidirection: bool,
    batchFirst: bool = False,
    numLayers: int = 1,
) -> int:
    """Make the whole call on the arrays as they are, and fill the three outputs in place.

    A parameter that is left out is null. Returns the first status that is not ACL_SUCCESS, if
    there is one, and leaves its text for aclGetRecentErrMsg.
    """
    host = {name: array for name, array in arrays.items() if array is not None}
    for name, array in host.items():
        if name not in AXES:
            raise CourseError(f"There is no parameter {name!r}. The names are {', '.join(AXES)}.")
        if not isinstance(array, np.ndarray) or array.dtype.name not in _DATA_TYPES:
            found = getattr(array, "dtype", type(array).__name__)
            raise CourseError(f"{name} is {found}. Pass a NumPy array of float16 or float32.")
    caller = npu.current_device()
    with npu.Device():
        try:
            StagedCall(host, isbias, bidirection, batchFirst, numLayers).run()
        except BadStatus as failure:
            caller.error_text = npu.aclGetRecentErrMsg()
            return failure.status
    return npu.ACL_SUCCESS
