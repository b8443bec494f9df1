"""Device memory: blocks of bytes that the host can reach only by copying."""

import operator
from dataclasses import dataclass

import numpy as np

from course.language import _
from course.npu.failures import ModelDiagnostic


def reserved_bytes(size: int) -> int:
    """What a request really takes on this hardware: rounded up to 32, plus 32."""
    return -(-size // 32) * 32 + 32


class Allocation:
    """One block from aclrtMalloc."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.address = address
        self.size = size
        self.role: str | None = None  # the parameter that it last served as
        self.freed = False
        # Both are filled out at the first write, so a workspace costs the host nothing.
        self.data = np.zeros(0, np.uint8)
        self.written = np.zeros(0, bool)

    def __repr__(self) -> str:
        return f"<{self.role or 'buffer'} {self.address:#x}, {self.size} B>"

    def free(self) -> None:
        self.freed = True
        self.data, self.written = np.zeros(0, np.uint8), np.zeros(0, bool)


@dataclass(frozen=True)
class Pointer:
    """A device address. Adding to it moves by bytes, as with a char pointer."""

    allocation: Allocation
    offset: int = 0

    @property
    def owner(self) -> object:
        return self.allocation.owner

    @property
    def address(self) -> int:
        return self.allocation.address + self.offset

    def __add__(self, count: int) -> "Pointer":
        return Pointer(self.allocation, self.offset + operator.index(count))

    def __repr__(self) -> str:
        return f"<device address {self.address:#x}>"


@dataclass(frozen=True)
class Span:
    """The bytes that a copy or a task touches, named after the parameter that points to them."""

    name: str
    start: Pointer
    count: int

    @property
    def _range(self) -> slice:
        return slice(self.start.offset, self.start.offset + self.count)

    def overlaps(self, other: "Span") -> bool:
        return (
            self.start.allocation is other.start.allocation
            and self._range.start < other._range.stop
            and other._range.start < self._range.stop
        )

    def check(self) -> None:
        block = self.start.allocation
        if block.freed:
            text = _(
                "{name} points into {block}, which has been freed. aclrtFree does not wait for "
                "queued work. Synchronise and copy the results out first.",
                name=self.name,
                block=block,
            )
            raise ModelDiagnostic("use-after-free", text)
        if self._range.start < 0 or self._range.stop > block.size:
            text = _(
                "{name} needs {count} bytes from byte {offset} of {block}. Sizes count bytes, "
                "and one fp16 number takes 2.",
                name=self.name,
                count=self.count,
                offset=self.start.offset,
                block=block,
            )
            raise ModelDiagnostic("short-buffer", text)

    def read(self) -> np.ndarray:
        self.check()
        block = self.start.allocation
        if np.count_nonzero(block.written[self._range]) < self.count:
            text = _(
                "{name} reads bytes of {block} that were never written. New device memory is not "
                "set to zero, so fill all of it first.",
                name=self.name,
                block=block,
            )
            raise ModelDiagnostic("uninitialised", text)
        return block.data[self._range].copy()

    def write(self, data: np.ndarray) -> None:
        self.check()
        block = self.start.allocation
        if not block.data.size:
            block.data, block.written = np.zeros(block.size, np.uint8), np.zeros(block.size, bool)
        block.data[self._range] = data
        block.written[self._range] = True
