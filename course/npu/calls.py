"""What every call shares: the log, and the checks that a C++ compiler would have made."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from course.npu.device import Device, current_device
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Executor, Handle, Ref, Stream, Tensor
from course.npu.memory import Pointer
from course.npu.state import Call

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Kind = TypeVar("Kind", Pointer, Tensor, Stream, Executor)

_WANTED = {
    Pointer: "a device address from aclrtMalloc",
    Tensor: "a tensor from aclCreateTensor",
    Stream: "a stream from aclrtCreateStream",
    Executor: "an executor from phase 1",
}


def logged(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Log a call on the current device, and turn a rejection into its status."""
    name = function.__name__

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        device = current_device()
        try:
            result = function(*args, **kwargs)
        except Rejected as rejection:
            device.error_text = f"{name}: {rejection}"
            device.calls.append(Call(name, rejection.status, str(rejection)))
            return cast(Result, rejection.status)
        except ModelDiagnostic as found:
            device.calls.append(Call(name, None, found.message, found.kind))
            raise ModelDiagnostic(found.kind, f"{name}: {found.message}") from None
        device.calls.append(Call(name, result if isinstance(result, int) else None))
        return result

    return call


def initialised_device() -> Device:
    device = current_device()
    if not device.initialised:
        raise ModelDiagnostic("not-ready", "Call aclInit(nullptr) first.")
    return device


def ready_device() -> Device:
    device = initialised_device()
    if not device.device_references:
        raise ModelDiagnostic("not-ready", "Call aclrtSetDevice(0) first.")
    return device


def wrong_type(name: str, value: object, wanted: str) -> ModelDiagnostic:
    if isinstance(value, Ref):
        given = "a Ref, which is C's &variable. Pass its .value"
    elif isinstance(value, Handle | Pointer | int | float | None):
        given = f"{value!r}. Check the order of the arguments"
    else:
        given = f"of type {type(value).__name__}"
    return ModelDiagnostic("wrong-type", f"{name} must be {wanted}, but it is {given}.")


def integer(name: str, value: object) -> int:
    if not isinstance(value, Integral):
        raise wrong_type(name, value, "a whole number")
    return int(value)


def unsigned(name: str, value: object) -> int:
    number = integer(name, value)
    if number < 0:
        raise wrong_type(name, number, "zero or more")
    return number


def switch(name: str, value: object) -> bool:
    if not isinstance(value, Integral | np.bool_):
        raise wrong_type(name, value, "True or False")
    return bool(value)


def out_parameter(name: str, value: object) -> Ref | None:
    if value is not None and not isinstance(value, Ref):
        raise wrong_type(name, value, "a Ref() for the call to fill in, like C's &variable")
    return value


def required_out_parameter(name: str, value: object) -> Ref:
    """For the calls that document no status for a null result pointer."""
    ref = out_parameter(name, value)
    if ref is None:
        raise ModelDiagnostic(
            "undocumented", f"{name} is null. Pass a Ref() itself, like C's &variable."
        )
    return ref


def handle(name: str, value: Any, kind: type[Kind]) -> Kind | None:
    """A pointer or a live handle of the current device, or None for a null pointer."""
    if value is None:
        return None
    if kind is Pointer and isinstance(value, np.ndarray):
        raise ModelDiagnostic(
            "host-pointer",
            f"{name} is host memory, which the device cannot reach. Pass {_WANTED[Pointer]}.",
        )
    if not isinstance(value, kind):
        raise wrong_type(name, value, _WANTED[kind])
    if value.owner is not current_device().key:
        raise ModelDiagnostic(
            "other-device", f"{name} was made on another Device. Make it again on this one."
        )
    if isinstance(value, Executor) and value.released and not value.repeatable:
        raise ModelDiagnostic(
            "spent-executor",
            f"Phase 2 has already released {value.name}. Call phase 1 again for every run, or "
            "call aclSetAclOpExecutorRepeatable straight after phase 1.",
        )
    if isinstance(value, Handle) and value.released:
        raise ModelDiagnostic(
            "use-after-destroy",
            f"{name} is {value.name}, which has been destroyed. Destroy it once, after its "
            "last use.",
        )
    return value


def stream_or_default(value: object) -> Stream:
    return handle("stream", value, Stream) or current_device().streams[0]
