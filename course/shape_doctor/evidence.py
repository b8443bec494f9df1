"""The doctor's memory during one block: trails of live tensors, and suspicions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from course.shape_doctor.axes import Axis, AxisTuple, Hop, LayerRun, unknown_axes
from course.shape_doctor.places import Place
from course.shape_doctor.wording import Wording

_order = count()


@dataclass(eq=False)
class Suspicion:
    """A possible finding. It becomes one when a rule accuses it and it still holds afterwards."""

    wording: Wording
    facts: dict[str, Any]  # what fills the wording's placeholders
    place: Place
    path: tuple[Hop, ...] = ()
    axes: AxisTuple = ()  # the axes at fault
    holds: Callable[[], bool] | None = None  # asked last, once the later reads are known
    on_use: bool = False  # accuse it as soon as the tensor reaches a layer or a loss
    run: LayerRun | None = None  # the sequence layer that the tensor had come through
    cleared: bool = False
    order: int = field(default_factory=lambda: next(_order))

    @property
    def kind(self) -> str:
        return self.wording.kind


@dataclass(eq=False, slots=True)
class Trail:
    """A tensor's axes, how they got there, and the suspicions that it carries."""

    axes: AxisTuple
    path: tuple[Hop, ...]
    marks: dict[str, Suspicion] = field(default_factory=dict)
    tags: frozenset[str] = frozenset()  # plain facts that later results inherit
    learned: bool = False  # it depends on a model's weights
    run: LayerRun | None = None  # the latest sequence layer that it came through
    state_of: LayerRun | None = None  # set while it is still a view of that run's final state
    packed: LayerRun | None = None  # the layout that a packed sequence's data came from
    dropped: tuple[int, int | None] | None = None  # (size, index) of the axis last picked or pooled

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def is_weights(self) -> bool:
        return all(axis.made_by == "weights" for axis in self.axes)

    def find(self, role: str) -> Axis | None:
        """The first axis in a role, also inside a merged axis."""
        whole = (axis for axis in self.axes if axis.role == role)
        merged = (part for axis in self.axes for part in axis.parts if part.role == role)
        return next(whole, None) or next(merged, None)

    def holds(self, axis: Axis) -> bool:
        return any(own is axis or axis in own.parts for own in self.axes)


class Casebook:
    """Tensors are held weakly, and suspicions one to a line, so a long loop uses no more memory."""

    def __init__(self) -> None:
        self.trails = WeakIdKeyDictionary()
        self.latest: Trail | None = None
        self.saw_loss = self.saw_keras = False
        self.backward_calls = 0
        self.layers_that_ran: set[tuple[str, Place]] = set()
        self.lines_over_samples: set[tuple[str, Place]] = set()
        self._pending: dict[tuple[Wording, Place], Suspicion] = {}
        self.confirmed: dict[tuple[str, bool, Place], Suspicion] = {}

    def trail(self, tensor: torch.Tensor, place: Place) -> Trail:
        if torch.nn.parameter.is_lazy(tensor):
            return Trail((), (Hop("weights", place, ()),), learned=True)
        known = self.trails.get(tensor)
        if known is not None and known.shape == tensor.shape:
            return known
        if isinstance(tensor, torch.nn.Parameter):
            # Weights outlive every batch, so they must not collect one batch's roles.
            axes = unknown_axes(tensor.shape, "weights")
            return Trail(axes, (Hop("weights", place, axes),), learned=True)
        trail = self.begin(tensor, "input", place, unknown_axes(tensor.shape))
        trail.learned = tensor.requires_grad
        return trail

    def begin(self, tensor: torch.Tensor, operation: str, place: Place, axes: AxisTuple) -> Trail:
        self.trails[tensor] = trail = Trail(axes, (Hop(operation, place, axes),))
        return trail

    def accuse(self, suspicion: Suspicion | None) -> None:
        """Its verdict waits until the same line comes round again, or the block ends."""
        if suspicion is None or suspicion.place.through_library:
            return
        key = (suspicion.wording, suspicion.place)
        earlier = self._pending.get(key)
        if earlier is not None and earlier is not suspicion:
            self._judge(earlier)
        self._pending[key] = suspicion

    def close(self) -> list[Suspicion]:
        for suspicion in self._pending.values():
            self._judge(suspicion)
        self._pending.clear()
        self.trails.clear()
        return sorted(self.confirmed.values(), key=lambda suspicion: suspicion.order)

    def _judge(self, suspicion: Suspicion) -> None:
        if not suspicion.cleared and (suspicion.holds is None or suspicion.holds()):
            key = (suspicion.kind, suspicion.wording.note, suspicion.place)
            self.confirmed.setdefault(key, suspicion)
