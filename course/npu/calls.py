"""What every call shares: the log, and the checks that a C++ compiler would have made."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from course.language import _, later
from course.npu import codes
from course.npu.device import Device, current_device
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Executor, Handle, Ref, Stream, Tensor
from course.npu.memory import Pointer
from course.npu.state import Call

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Kind = TypeVar("Kind", Pointer, Tensor, Stream, Executor)

_WANTED = {
    Pointer: later("{name} must be a device address from aclrtMalloc."),
    Tensor: later("{name} must be a tensor from aclCreateTensor."),
    Stream: later("{name} must be a stream from aclrtCreateStream."),
    Executor: later("{name} must be an executor from phase 1."),
    Ref: later("{name} must be a Ref() for the call to fill in, like C's &variable."),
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
        raise ModelDiagnostic("not-ready", _("Call aclInit(nullptr) first."))
    return device


def ready_device() -> Device:
    device = initialised_device()
    if not device.device_references:
        raise ModelDiagnostic("not-ready", _("Call aclrtSetDevice(0) first."))
    return device


def wrong_type(value: object, wanted: str) -> ModelDiagnostic:
    """`wanted` is a sentence that says what the argument must be."""
    if isinstance(value, Ref):
        given = _("It is a Ref, which is C's &variable. Pass its .value.")
    elif isinstance(value, Handle | Pointer | int | float | None):
        given = _("It is {value}. Check the order of the arguments.", value=repr(value))
    else:
        given = _("Its type is {type}.", type=type(value).__name__)
    return ModelDiagnostic("wrong-type", f"{wanted} {given}")


def integer(name: str, value: object) -> int:
    if not isinstance(value, Integral):
        raise wrong_type(value, _("{name} must be a whole number.", name=name))
    return int(value)


def unsigned(name: str, value: object) -> int:
    if (number := integer(name, value)) < 0:
        raise wrong_type(number, _("{name} must be zero or more.", name=name))
    return number


def switch(name: str, value: object) -> bool:
    if not isinstance(value, Integral | np.bool_):
        raise wrong_type(value, _("{name} must be True or False.", name=name))
    return bool(value)


def out_parameter(name: str, value: object) -> Ref | None:
    if value is not None and not isinstance(value, Ref):
        raise wrong_type(value, _(_WANTED[Ref], name=name))
    return value


def required(name: str, value: Result | None, kind: type) -> Result:
    """For the calls that document no status for a null pointer."""
    if value is None:
        text = _("{name} is null.", name=name)
        raise ModelDiagnostic("undocumented", f"{text} {_(_WANTED[kind], name=name)}")
    return value


def handle(name: str, value: Any, kind: type[Kind]) -> Kind | None:
    """A pointer or a live handle of the current device, or None for a null pointer."""
    if value is None:
        return None
    if kind is Pointer and isinstance(value, np.ndarray):
        text = _("{name} is host memory, which the device cannot reach.", name=name)
        raise ModelDiagnostic("host-pointer", f"{text} {_(_WANTED[Pointer], name=name)}")
    if not isinstance(value, kind):
        raise wrong_type(value, _(_WANTED[kind], name=name))
    if value.owner is not current_device().key:
        text = _("{name} was made on another Device. Make it again on this one.", name=name)
        raise ModelDiagnostic("other-device", text)
    if isinstance(value, Executor) and value.released and not value.repeatable:
        text = _(
            "Phase 2 has already released this executor. Call phase 1 again for every run, or "
            "call aclSetAclOpExecutorRepeatable straight after phase 1."
        )
        raise ModelDiagnostic("spent-executor", text)
    if isinstance(value, Handle) and value.released:
        text = _("{handle} has been destroyed. Destroy it once, after its last use.", handle=value)
        raise ModelDiagnostic("use-after-destroy", f"{name}: {text}")
    return value


def stream_or_default(value: object) -> Stream:
    return handle("stream", value, Stream) or current_device().streams[0]


def name_of(code: int, *prefixes: str) -> str:
    """The constant with this value among those whose names begin so, or else the number."""
    named = {value: name for name, value in vars(codes).items() if name.startswith(prefixes)}
    return named.get(code, repr(code))


def status_name(status: int) -> str:
    """The C name of a status, such as ACLNN_ERR_PARAM_NULLPTR for 161001, or else its number."""
    return name_of(status, "ACL_SUCCESS", "ACL_ERROR", "ACLNN_ERR")
