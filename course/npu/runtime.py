"""The runtime's calls: start-up, streams, memory and teardown."""

import numpy as np

from course.npu import calls, codes, kernel
from course.npu.calls import logged
from course.npu.device import CAPACITY, Device, current_device
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Ref, Stream
from course.npu.memory import Allocation, Pointer, Span, reserved_bytes

Memory = Pointer | np.ndarray | None


@logged
def aclInit(configPath: str | None) -> int:
    """Start the runtime. The model reads no configuration, so pass nullptr."""
    device = current_device()
    if configPath is not None:
        raise ModelDiagnostic("not-modelled", "The model reads no configuration. Pass nullptr.")
    if device.initialised:
        raise Rejected(
            codes.ACL_ERROR_REPEAT_INITIALIZE,
            "The runtime is already initialised. It is safe to carry on.",
        )
    device.initialised, device.finalised = True, False
    return codes.ACL_SUCCESS


@logged
def aclFinalize() -> int:
    """Stop the runtime, last of all."""
    if current_device().finalised:
        raise Rejected(codes.ACL_ERROR_REPEAT_FINALIZE, "The runtime is already finalised.")
    device = calls.initialised_device()
    _refuse_to_leak(device.held())
    device.initialised, device.finalised = False, True
    return codes.ACL_SUCCESS


@logged
def aclrtSetDevice(deviceId: int) -> int:
    """Choose the card. Each call is owed one aclrtResetDevice."""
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
        raise Rejected(
            codes.ACL_ERROR_RT_INVALID_DEVICEID, f"There is no device {number}, only device 0."
        )
    return device


def _refuse_to_leak(held: list[str]) -> None:
    if held:
        more = f"; and {len(held) - 3} more" if len(held) > 3 else ""
        raise ModelDiagnostic("leak", f"Release everything first: {'; '.join(held[:3])}{more}.")


@logged
def aclrtCreateStream(stream: Ref) -> int:
    """Make a queue of work, and put it in `stream.value`."""
    device = calls.ready_device()
    result = calls.required_out_parameter("stream", stream)
    result.value = Stream(device.key, len(device.streams))
    device.streams.append(result.value)
    return codes.ACL_SUCCESS


@logged
def aclrtSynchronizeStream(stream: Stream | None) -> int:
    """Wait for the stream's work. In the model, this is when the work is done."""
    calls.ready_device()
    _drain(calls.stream_or_default(stream))
    return codes.ACL_SUCCESS


@logged
def aclrtDestroyStream(stream: Stream) -> int:
    """Wait for the stream's work, then release the stream."""
    calls.ready_device()
    if calls.handle("stream", stream, Stream) is None:
        raise ModelDiagnostic("undocumented", "stream is null. Pass one from aclrtCreateStream.")
    _drain(stream)
    stream.released = True
    return codes.ACL_SUCCESS


def _drain(stream: Stream) -> None:
    while stream.queue:
        kernel.run(stream.queue.pop(0))


@logged
def aclrtMalloc(devPtr: Ref, size: int, policy: int) -> int:
    """Allocate `size` uninitialised bytes, and put their address in `devPtr.value`."""
    device = calls.ready_device()
    result = calls.required_out_parameter("devPtr", devPtr)
    size = calls.unsigned("size", size)
    if size == 0:
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, "size is 0. Allocate at least one byte.")
    if calls.integer("policy", policy) != codes.ACL_MEM_MALLOC_HUGE_FIRST:
        raise ModelDiagnostic("not-modelled", "Pass ACL_MEM_MALLOC_HUGE_FIRST as the policy.")
    free = CAPACITY - device.bytes_in_use
    if reserved_bytes(size) > free:
        raise Rejected(
            codes.ACL_ERROR_RT_MEMORY_ALLOCATION,
            f"{size:,} bytes do not fit: the modelled device has {free:,} free of {CAPACITY:,}.",
        )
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
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, "devPtr is null.")
    block = pointer.allocation
    if block.freed:
        raise ModelDiagnostic("double-free", f"You have already freed {block}. Free it only once.")
    if pointer.offset:
        raise ModelDiagnostic(
            "undocumented", f"devPtr is not the start of {block}. Pass what aclrtMalloc gave."
        )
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
        raise Rejected(codes.ACL_ERROR_INVALID_PARAM, f"{'dst' if dst is None else 'src'} is null.")
    if count > destMax:
        raise Rejected(
            codes.ACL_ERROR_RT_PARAM_INVALID, f"count is {count} bytes, but destMax is {destMax}."
        )
    target, source = _end_of_copy("dst", dst, count), _end_of_copy("src", src, count)
    sides = ["DEVICE" if isinstance(end, Span) else "HOST" for end in (source, target)]
    direction = f"ACL_MEMCPY_{sides[0]}_TO_{sides[1]}"
    if codes.COPY_KIND_NAMES.get(calls.integer("kind", kind)) != direction:
        raise ModelDiagnostic(
            "wrong-copy-kind",
            f"kind is {codes.COPY_KIND_NAMES.get(kind, kind)}, but these pointers make it "
            f"{direction}. The destination comes first.",
        )
    for end in (source, target):
        if isinstance(end, Span):
            _refuse_to_race(device, end, writing=end is target)
    data = source.read() if isinstance(source, Span) else source
    if isinstance(target, Span):
        target.write(data)
    elif target.flags.writeable:
        target[:] = data
    else:
        raise ModelDiagnostic("wrong-type", "dst is a read-only array. Make one with np.empty.")
    return codes.ACL_SUCCESS


def _end_of_copy(name: str, memory: object, count: int) -> Span | np.ndarray:
    """The device's bytes as a span, or the host's as a flat view of the caller's array."""
    if isinstance(memory, Pointer):
        calls.handle(name, memory, Pointer)
        return Span(name, memory, count)
    if not isinstance(memory, np.ndarray) or memory.dtype.kind not in "biuf":
        raise calls.wrong_type(name, memory, "a device address or a NumPy array of numbers")
    if not memory.flags.c_contiguous:
        raise ModelDiagnostic(
            "strided-host",
            f"{name} is not contiguous, and a copy takes one run of bytes. Use "
            "np.ascontiguousarray.",
        )
    if count > memory.nbytes:
        raise ModelDiagnostic(
            "short-buffer",
            f"count is {count} bytes, but {name}, a {memory.dtype} array of shape "
            f"{memory.shape}, holds {memory.nbytes}.",
        )
    return memory.reshape(-1).view(np.uint8)[:count]


def _refuse_to_race(device: Device, span: Span, writing: bool) -> None:
    for stream in device.streams:
        for task in stream.queue:
            if other := task.clash(span, writing):
                raise ModelDiagnostic(
                    "write-before-sync" if writing else "read-before-sync",
                    f"This copy {'writes' if writing else 'reads'} {other.name}, which work "
                    f"queued on {stream.name} still uses. A copy does not wait: call "
                    "aclrtSynchronizeStream first.",
                )


@logged
def aclGetRecentErrMsg() -> str | None:
    """Return the text of the last failure and clear it. The wording is the model's own."""
    device = current_device()
    text, device.error_text = device.error_text, None
    return text
