"""What the doctor knows about an axis, and about one run of a sequence layer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from course.language import _, later
from course.shape_doctor.places import Place

BATCH, TIME, FEATURE, LAYERS = "batch", "time", "feature", "layers"
_LABELS = {
    BATCH: later("batch"),
    TIME: later("time"),
    FEATURE: later("feature"),
    LAYERS: later("layers"),
}
# Tags: outputs over padding, not yet masked; a cell's own output.
UNMASKED, FROM_CELL = "unmasked", "from cell"
_families = count()


class Claim(NamedTuple):
    """Who gave an axis its role."""

    by: str
    place: Place
    sure: bool = False  # it knows the data; a layer only knows its own setting
    position: int | None = None
    batch_first: bool | None = None
    layer: object = None


@dataclass(eq=False, slots=True)
class Axis:
    """One axis, shared by every tensor that has it, so a role learnt late reaches them all."""

    size: int
    role: str | None = None
    claim: Claim | None = None
    made_by: str = ""
    origin: int | None = None  # its position in the tensor where it was first seen
    family: int = field(default_factory=lambda: next(_families))  # kept by slices and splits
    parts: tuple[Axis, ...] = ()  # the axes that a reshape merged into it
    mixes: tuple[int, ...] = ()  # the families that a reshape cut across to make it
    # The size of the batch in which some samples end before it does. Fewer may hold no padding.
    padded: int = 0
    cut_from: int = 0  # the size of the axis whose first entries it holds
    numbered: Place | None = None  # where a table of positions was added along it

    def resized(self, size: int, **changes: Any) -> Axis:
        """A piece or a rearrangement of this axis."""
        return replace(self, **{"size": size, "parts": (), "padded": 0, **changes})

    def cast(self, role: str, claim: Claim) -> Axis:
        """This axis in a role; a copy of it, if it already has another."""
        if self.role is None:
            self.role, self.claim = role, claim
        return self if self.role == role else replace(self, role=role, claim=claim)

    @property
    def atoms(self) -> tuple[Axis, ...]:
        return self.parts or (self,)

    @property
    def sure(self) -> bool:
        return self.claim is not None and self.claim.sure

    @property
    def name(self) -> str:
        if self.role is None and any(part.role for part in self.parts):
            return "*".join(part.role or str(part.size) for part in self.parts)
        return self.role or ""

    def __str__(self) -> str:
        return f"{label(self.name)}={self.size}" if self.name else str(self.size)


AxisTuple = tuple[Axis, ...]


class Hop(NamedTuple):
    """One operation on a tensor's path, with its result, or with its input if `entering`."""

    operation: str
    place: Place
    axes: AxisTuple
    entering: bool = False


@dataclass(eq=False)
class LayerRun:
    """One call of a sequence layer, and which parts of its results the program went on to read."""

    name: str
    place: Place
    batch: Axis
    time: Axis
    batch_first: bool
    layer: Any = None
    layers: int = 1
    directions: int = 1
    causal: bool = False  # a step has seen only the steps before it
    padded: bool = False
    unbatched: bool = False
    whole_input: bool = False  # its input is not one sample of a batch, or another layer's output
    crosswise: bool = False  # its batch is what an earlier layer took as time
    backward_calls: int = 0  # how many came before it
    steps_read: set[int] = field(default_factory=set)
    samples_read: set[int] = field(default_factory=set)
    states_read: set[int] = field(default_factory=set)
    entries_picked: set[int] = field(default_factory=set)  # from results of its final state
    output_read: bool = False
    all_steps_read: bool = False
    batch_reached_loss: bool = False

    @property
    def looks_swapped(self) -> bool:
        """Whether the layer steps along the data's first axis, which usually holds samples."""
        return self.time.origin == 0 and not self.time.sure and not self.batch.sure


def label(name: str) -> str:
    """An axis's name in the reader's language."""
    return "*".join(_(_LABELS[part]) if part in _LABELS else part for part in name.split("*"))


def unknown_axes(shape: Iterable[int], made_by: str = "") -> AxisTuple:
    return tuple(Axis(size, made_by=made_by, origin=i) for i, size in enumerate(shape))


def padded_step(samples: int) -> str:
    """The tag of one step of a batch, by which some of its samples have ended."""
    return f"padded step of {samples}"


def without_ones(shape: Iterable[int]) -> list[int]:
    return [size for size in shape if size != 1]
