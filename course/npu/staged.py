"""The call cut into stages that repair nothing, so that lessons can skip, repeat or change one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from course.errors import CourseError
from course.language import _
from course.npu import codes, runtime, two_phase
from course.npu.device import Device, current_device
from course.npu.handles import Ref
from course.npu.tensors import aclCreateTensor, aclDestroyTensor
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
_DATA_TYPES = {"float16": codes.ACL_FLOAT16, "float32": codes.ACL_FLOAT}


class BadStatus(CourseError):
    """A call returned something other than ACL_SUCCESS. As in C++, the number is all it says."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status, self.kind = status, f"status-{status}"


def ok(status: int) -> None:
    """Raise unless the status is ACL_SUCCESS."""
    if status != codes.ACL_SUCCESS:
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
    stream: Ref = field(default_factory=Ref)
    size: Ref = field(default_factory=Ref)
    executor: Ref = field(default_factory=Ref)

    def run(self, stages: Iterable[str] = STAGES) -> None:
        for stage in stages:
            getattr(self, stage)()

    def start(self) -> None:
        ok(runtime.aclInit(None))
        ok(runtime.aclrtSetDevice(0))
        ok(runtime.aclrtCreateStream(self.stream))

    def allocate(self) -> None:
        for name, array in self.host.items():
            self._malloc(name, array.nbytes)

    def copy_in(self, names: Iterable[str] = INPUTS) -> None:
        for name in filter(self.host.__contains__, names):
            array, kind = self.host[name], codes.ACL_MEMCPY_HOST_TO_DEVICE
            ok(runtime.aclrtMemcpy(self.buffers[name], array.nbytes, array, array.nbytes, kind))

    def describe(self) -> None:
        for name, array in self.host.items():
            dims, data_type = (array.shape, array.ndim), _DATA_TYPES[array.dtype.name]
            self.tensors[name] = aclCreateTensor(
                *dims, data_type, None, 0, codes.ACL_FORMAT_ND, *dims, self.buffers[name]
            )

    def phase_1(self) -> None:
        arguments = [
            *map(self.tensors.get, INPUTS),
            *(self.numLayers, self.isbias, self.batchFirst, self.bidirection),
            *map(self.tensors.get, OUTPUTS),
            *(self.size, self.executor),
        ]
        ok(two_phase.aclnnBidirectionLSTMGetWorkspaceSize(*arguments))  # type: ignore[arg-type]

    def reserve(self) -> None:
        self._malloc("workspace", self.size.value)

    def phase_2(self) -> None:
        values = self.size.value, self.executor.value, self.stream.value
        ok(two_phase.aclnnBidirectionLSTM(self.buffers["workspace"], *values))

    def wait(self) -> None:
        ok(runtime.aclrtSynchronizeStream(self.stream.value))

    def copy_out(self) -> None:
        for name in OUTPUTS:
            array, kind = self.host[name], codes.ACL_MEMCPY_DEVICE_TO_HOST
            ok(runtime.aclrtMemcpy(array, array.nbytes, self.buffers[name], array.nbytes, kind))

    def release(self) -> None:
        for tensor in self.tensors.values():
            ok(aclDestroyTensor(tensor))
        for buffer in self.buffers.values():
            ok(runtime.aclrtFree(buffer))
        ok(runtime.aclrtDestroyStream(self.stream.value))
        ok(runtime.aclrtResetDevice(0))
        ok(runtime.aclFinalize())

    def _malloc(self, name: str, size: int) -> None:
        pointer = Ref()
        ok(runtime.aclrtMalloc(pointer, size, codes.ACL_MEM_MALLOC_HUGE_FIRST))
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
            text = _("There is no parameter {name}.", name=repr(name))
            raise CourseError(text + " " + _("The names are {names}.", names=", ".join(AXES)))
        if not isinstance(array, np.ndarray) or array.dtype.name not in _DATA_TYPES:
            found = getattr(array, "dtype", type(array).__name__)
            text = _("{name} is {found}.", name=name, found=found)
            raise CourseError(text + " " + _("Pass a NumPy array of float16 or float32."))
    caller = current_device()
    with Device():
        try:
            StagedCall(host, isbias, bidirection, batchFirst, numLayers).run()
        except BadStatus as failure:
            caller.error_text = runtime.aclGetRecentErrMsg()
            return failure.status
    return codes.ACL_SUCCESS
