"""A read-only picture of a device at one moment. Later calls do not change it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Call:
    name: str
    status: int | None  # None after a diagnostic, and for the calls that return no status
    message: str | None = None
    diagnostic: str | None = None  # the kind of the ModelDiagnostic that the call raised


@dataclass(frozen=True)
class AllocationState:
    address: int
    size: int
    role: str | None
    written: int
    data: bytes = field(repr=False)  # empty until the first write; unwritten bytes show as zero


@dataclass(frozen=True)
class TensorState:
    number: int
    role: str | None
    shape: tuple[int, ...]
    data_type: int
    strides: tuple[int, ...]
    offset: int
    address: int | None


@dataclass(frozen=True)
class ExecutorState:
    number: int
    workspace_size: int
    repeatable: bool
    launches: int
    released: bool


@dataclass(frozen=True)
class TaskState:
    stream: int
    executor: int
    reads: tuple[str, ...]
    writes: tuple[str, ...]


@dataclass(frozen=True)
class Snapshot:
    initialised: bool
    device_set: bool
    bytes_in_use: int
    allocations: tuple[AllocationState, ...]
    tensors: tuple[TensorState, ...]
    streams: tuple[int, ...]
    executors: tuple[ExecutorState, ...]
    queued: tuple[TaskState, ...]
    calls: tuple[Call, ...]
    leaks: tuple[str, ...]  # what would leak if the program ended now
