"""One simulated card with its runtime, and the choice of which one the calls reach."""

from contextvars import ContextVar

from course.language import _
from course.npu import state
from course.npu.handles import Executor, Stream, Tensor
from course.npu.memory import Allocation, reserved_bytes

CAPACITY = 2**30  # the simulator's own limit, chosen to suit a laptop


class Device:
    """A fresh, isolated device. Calls made inside `with device:` reach it and no other.

    Leaving the block changes nothing on the device, so it can be entered again.
    """

    def __init__(self) -> None:
        self.key = object()  # marks the pointers and handles that were made here
        self.initialised = False
        self.finalised = False
        self.device_references = 0
        self.next_address = 0x10000  # never reused, so a stale pointer is always noticed
        self.allocations: list[Allocation] = []
        self.tensors: list[Tensor] = []
        self.executors: list[Executor] = []
        self.streams = [Stream(self.key, 0)]  # stream 0 is the default stream
        self.calls: list[state.Call] = []
        self.error_text: str | None = None

    def __enter__(self) -> "Device":
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _entered.set(_entered.get()[:-1])

    @property
    def bytes_in_use(self) -> int:
        return sum(reserved_bytes(block.size) for block in self.allocations)

    def held_on_device(self) -> list[tuple[object, str]]:
        """What must go before the device is reset, each with the call that it waits for."""
        return [
            *((stream, "aclrtSynchronizeStream") for stream in self.streams if stream.queue),
            *((block, "aclrtFree") for block in self.allocations),
            *((stream, "aclrtDestroyStream") for stream in self.streams[1:] if not stream.released),
        ]

    def held(self) -> list[tuple[object, str]]:
        """What must go before aclFinalize."""
        return [
            *((tensor, "aclDestroyTensor") for tensor in self.tensors if not tensor.released),
            *(
                (each, "aclDestroyAclOpExecutor" if each.repeatable else "aclnnBidirectionLSTM")
                for each in self.executors
                if not each.released
            ),
            *self.held_on_device(),
            *[("<device 0>", "aclrtResetDevice")] * self.device_references,
        ]

    def snapshot(self) -> state.Snapshot:
        """Everything about this device as it is now, read-only."""
        return state.Snapshot(
            initialised=self.initialised,
            device_set=self.device_references > 0,
            bytes_in_use=self.bytes_in_use,
            allocations=tuple(
                state.AllocationState(
                    block.address,
                    block.size,
                    block.role,
                    int(block.written.sum()),
                    block.data.tobytes(),
                )
                for block in self.allocations
            ),
            tensors=tuple(_tensor_state(tensor) for tensor in self.tensors if not tensor.released),
            streams=tuple(stream.number for stream in self.streams[1:] if not stream.released),
            executors=tuple(
                state.ExecutorState(
                    each.number, each.workspace_size, each.repeatable, each.launches, each.released
                )
                for each in self.executors
            ),
            queued=tuple(
                state.TaskState(
                    stream.number,
                    task.executor,
                    tuple(span.name for span in task.reads),
                    tuple(span.name for span in task.writes),
                )
                for stream in self.streams
                for task in stream.queue
            ),
            calls=tuple(self.calls),
            leaks=owed(self.held() + [("<runtime>", "aclFinalize")] * self.initialised),
        )


def owed(held: list[tuple[object, str]]) -> tuple[str, ...]:
    return tuple(_("{thing} needs {call}.", thing=thing, call=call) for thing, call in held)


def _tensor_state(tensor: Tensor) -> state.TensorState:
    view = tensor.view
    address = view.data.address if view.data else None
    return state.TensorState(
        tensor.number, tensor.role, view.shape, view.data_type, view.strides, view.offset, address
    )


_entered: ContextVar[tuple[Device, ...]] = ContextVar("entered", default=())
_default = Device()


def current_device() -> Device:
    """The device of the innermost `with` block, or the process's own outside any."""
    return (_default, *_entered.get())[-1]
