"""The runtime's calls: start-up, streams, memory and teardown."""

import numpy as np

from course.language import _
from course.npu import calls, codes, kernel
from course.npu.calls import logged
from course.npu.device import CAPACITY, Device, current_device, owed
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Ref, Stream
from course.npu.memory import Allocation, Pointer, Span, reserved_bytes

Memory = Pointer | np.ndarray | None


@logged
def aclInit(configPath: str | None) -> int:
    """Start the runtime. The simulator reads no configuration, so pass nullptr."""
    device = current_device()
    if configPath is not None:
        raise ModelDiagnostic("not-modelled", _("Pass nullptr as the configuration."))
    if device.initialised:
        text = _("The runtime is already initialised. It is safe to continue.")
        raise Rejected(codes.ACL_ERROR_REPEAT_INITIALIZE, text)
    device.initialised, device.finalised = True, False
    return codes.ACL_SUCCESS


@logged
def aclFinalize() -> int:
    """Stop the runtime, last of all."""
    if current_device().finalised:
        raise Rejected(codes.ACL_ERROR_REPEAT_FINALIZE, _("The runtime is already finalised."))
    device = calls.initialised_device()
    _refuse_to_leak(device.held())
    device.initialised, device.finalised = False, True
    return codes.ACL_SUCCESS


@logged
def aclrtSetDevice(deviceId: int) -> int:
    """Choose the card. Each call needs one aclrtResetDevice."""
    _device_numbered(deviceId).device_references += 1
    return codes.ACL_SUCCESS


@logged
def aclrtResetDevice(deviceId: int) -> int:
    """Give the card up, once its memory and streams have been released."""
    _device_numbered(deviceId)
    device = calls.ready_device()
    if device.device_references == 1:
        _refuse_to_leak(device.held_on_device())
    device.device_references -= 1
    return codes.ACL_SUCCESS


def _device_numbered(number: int) -> Device:
    device = calls.initialised_device()
    if calls.integer("deviceId", number) != 0:
        text = _("There is no device {number}, only device 0.", number=number)
        raise Rejected(codes.ACL_ERROR_RT_INVALID_DEVICEID, text)
    return device


def _refuse_to_leak(held: list[tuple[object, str]]) -> None:
    if held:
        text = _("Release everything first. Still held: {count}.", count=len(held))
        raise ModelDiagnostic("leak", " ".join([text, *owed(held[:3])]))


@logged
def aclrtCreateStream(stream: Ref) -> int:
    """Make a queue of work, and put it in `stream.value`."""
    device = calls.ready_device()
    result = calls.required("stream", calls.out_parameter("stream", stream), Ref)
    result.value = Stream(device.key, len(device.streams))
    device.streams.append(result.value)
    return codes.ACL_SUCCESS


@logged
def aclrtSynchronizeStream(stream: Stream | None) -> int:
    """Wait for the stream's work. In the simulator, this is when the work is done."""
    calls.ready_device()
    _drain(calls.stream_or_default(stream))
    return codes.ACL_SUCCESS


@logged
def aclrtDestroyStream(stream: Stream) -> int:
    """Wait for the stream's work, then release the stream."""
    calls.ready_device()
    _drain(calls.required("stream", calls.handle("stream", stream, Stream), Stream))
    stream.released = True
    return codes.ACL_SUCCESS


def _drain(stream: Stream) -> None:
    while stream.queue:
        kernel.run(stream.queue.pop(0))


@logged
def aclrtMalloc(devPtr: Ref, size: int, policy: int) -> int:
    """Allocate `size` uninitialised bytes, and put their address in `devPtr.value`."""
    device = calls.ready_device()
    result = calls.required("devPtr", calls.out_parameter("devPtr", devPtr), Ref)
    size = calls.unsigned("size", size)
    if size == 0:
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, _("size is 0. Allocate at least one byte."))
    if calls.integer("policy", policy) != codes.ACL_MEM_MALLOC_HUGE_FIRST:
        raise ModelDiagnostic("not-modelled", _("Pass ACL_MEM_MALLOC_HUGE_FIRST as the policy."))
    free = CAPACITY - device.bytes_in_use
    if reserved_bytes(size) > free:
        text = _("{size} bytes do not fit. The simulator has {free} free.", size=size, free=free)
        raise Rejected(codes.ACL_ERROR_RT_MEMORY_ALLOCATION, text)
    block = Allocation(device.key, device.next_address, size)
    device.next_address += -(-reserved_bytes(size) // 64) * 64
    device.allocations.append(block)
    result.value = Pointer(block)
    return codes.ACL_SUCCESS


@logged
def aclrtFree(devPtr: Pointer | None) -> int:
    """Free a buffer at once, without waiting for queued work that uses it."""
    device = calls.ready_device()
    pointer = calls.handle("devPtr", devPtr, Pointer)
    if pointer is None:
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, _("{name} is null.", name="devPtr"))
    block = pointer.allocation
    if block.freed:
        raise ModelDiagnostic("double-free", _("{block} is already freed.", block=block))
    if pointer.offset:
        text = _("devPtr is not the start of {block}. Pass what aclrtMalloc gave.", block=block)
        raise ModelDiagnostic("undocumented", text)
    block.free()
    device.allocations.remove(block)
    return codes.ACL_SUCCESS


@logged
def aclrtMemcpy(dst: Memory, destMax: int, src: Memory, count: int, kind: int) -> int:
    """Copy `count` bytes at once, without waiting for any stream. Host memory is a NumPy array."""
    device = calls.ready_device()
    destMax, count = calls.unsigned("destMax", destMax), calls.unsigned("count", count)
    if count == 0:
        return codes.ACL_SUCCESS
    if dst is None or src is None:
        text = _("{name} is null.", name="dst" if dst is None else "src")
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, text)
    if count > destMax:
        text = _("count is {count} bytes, but destMax is {most}.", count=count, most=destMax)
        raise Rejected(codes.ACL_ERROR_RT_PARAM_INVALID, text)
    target, source = _end_of_copy("dst", dst, count), _end_of_copy("src", src, count)
    sides = ["DEVICE" if isinstance(end, Span) else "HOST" for end in (source, target)]
    direction = f"ACL_MEMCPY_{sides[0]}_TO_{sides[1]}"
    if (given := calls.name_of(calls.integer("kind", kind), "ACL_MEMCPY")) != direction:
        text = _("kind is {given}, but these pointers need {right}.", given=given, right=direction)
        raise ModelDiagnostic("wrong-copy-kind", text + " " + _("The destination comes first."))
    for end in (source, target):
        if isinstance(end, Span):
            _refuse_to_race(device, end, writing=end is target)
    data = source.read() if isinstance(source, Span) else source
    if isinstance(target, Span):
        target.write(data)
    elif target.flags.writeable:
        target[:] = data
    else:
        raise ModelDiagnostic("wrong-type", _("dst is a read-only array. Make one with np.empty."))
    return codes.ACL_SUCCESS


def _end_of_copy(name: str, memory: object, count: int) -> Span | np.ndarray:
    """The device's bytes as a span, or the host's as a flat view of the caller's array."""
    if isinstance(memory, Pointer):
        calls.handle(name, memory, Pointer)
        return Span(name, memory, count)
    if not isinstance(memory, np.ndarray) or memory.dtype.kind not in "biuf":
        text = _("{name} must be a device address or a NumPy array of numbers.", name=name)
        raise calls.wrong_type(memory, text)
    if not memory.flags.c_contiguous:
        text = _("{name} is not contiguous. Copy it with np.ascontiguousarray first.", name=name)
        raise ModelDiagnostic("strided-host", text)
    if count > (size := memory.nbytes):
        text = _(
            "count is {n} bytes, but the array {name} has {size}.", n=count, name=name, size=size
        )
        raise ModelDiagnostic("short-buffer", text)
    return memory.reshape(-1).view(np.uint8)[:count]


def _refuse_to_race(device: Device, span: Span, writing: bool) -> None:
    for stream in device.streams:
        for task in stream.queue:
            if other := task.clash(span, writing):
                text = _(
                    "Work queued on {stream} still uses {name}. A copy does not wait for it. "
                    "Call aclrtSynchronizeStream first.",
                    stream=stream,
                    name=other.name,
                )
                raise ModelDiagnostic("write-before-sync" if writing else "read-before-sync", text)


@logged
def aclGetRecentErrMsg() -> str | None:
    """Return the text of the last failure and clear it. The wording is the simulator's own."""
    device = current_device()
    text, device.error_text = device.error_text, None
    return text
