"""What the calls hand out and take back. To the caller these are opaque, as they are in C."""

import math
from dataclasses import dataclass, field
from typing import Any

from course.language import _
from course.npu.failures import ModelDiagnostic
from course.npu.memory import Pointer, Span

Shape = tuple[int, ...]
FP16_BYTES = 2


@dataclass(eq=False)
class Ref:
    """A variable that a call fills in. With `p = Ref()`, C's &p is `p` and C's p is `p.value`."""

    value: Any = None


@dataclass(frozen=True)
class View:
    """How a tensor reads its bytes. Strides and the offset count elements."""

    shape: Shape
    data_type: int
    strides: Shape
    offset: int
    data: Pointer | None

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, row_major(self.shape))
        return not self.elements or all(size == 1 or have == want for size, have, want in axes)

    def span(self, name: str) -> Span:
        if self.data is None:
            text = _("{name} has a null data pointer. Give it one from aclrtMalloc.", name=name)
            raise ModelDiagnostic("null-data", text)
        return Span(name, self.data + self.offset * FP16_BYTES, self.elements * FP16_BYTES)


def row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(eq=False, repr=False)
class Handle:
    owner: object
    number: int
    released: bool = field(default=False, init=False)

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self.number}>"


@dataclass(eq=False, repr=False)
class Tensor(Handle):
    view: View
    role: str | None = None

    def __repr__(self) -> str:
        return f"<tensor {self.number} {self.view.shape}>"


@dataclass(eq=False, repr=False)
class Executor(Handle):
    """What phase 1 recorded: shapes, switches and addresses, but no values."""

    views: dict[str, View]  # every tensor that was not null
    used: dict[str, Shape]  # those that the switches call for; none if every output is empty
    workspace_size: int
    repeatable: bool = False
    launches: int = 0


@dataclass(frozen=True)
class Task:
    """One launch, waiting on a stream."""

    executor: int
    shapes: dict[str, Shape]
    reads: tuple[Span, ...]
    writes: tuple[Span, ...]

    def clash(self, span: Span, writing: bool) -> Span | None:
        """The part of this task that would race with a read or a write of `span`."""
        touched = self.writes + self.reads if writing else self.writes
        return next((own for own in touched if own.overlaps(span)), None)


@dataclass(eq=False, repr=False)
class Stream(Handle):
    queue: list[Task] = field(default_factory=list)
