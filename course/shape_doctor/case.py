"""The doctor's memory during one block: traces of live tensors, and suspicions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import torch
from torch.utils.weak import WeakIdKeyDictionary

from course.shape_doctor.axes import Axes, Run, Step, Trace, unknown_axes
from course.shape_doctor.places import Place

_order = count()


@dataclass(eq=False)
class Suspicion:
    """A possible finding. It becomes one when a rule accuses it and it still holds afterwards."""

    kind: str
    message: str
    fix: str
    place: Place
    path: tuple[Step, ...] = ()
    axes: Axes = ()  # the axes at fault
    holds: Callable[[], bool] | None = None  # asked last, once the later reads are known
    on_use: bool = False  # accuse it as soon as the tensor reaches a layer or a loss
    run: Run | None = None
    index: int | None = None
    cleared: bool = False
    order: int = field(default_factory=lambda: next(_order))


class Case:
    """Tensors are held weakly, and suspicions one to a line, so a long loop uses no more memory."""

    def __init__(self) -> None:
        self.traces = WeakIdKeyDictionary()
        self.latest: Trace | None = None
        self.pair_maker: str | None = None  # the latest layer that returned a tuple
        self.layers_that_ran: set[tuple[str, Place]] = set()
        self.lines_over_samples: set[tuple[str, Place]] = set()
        self._pending: dict[tuple[str, Place, str], Suspicion] = {}
        self.confirmed: dict[tuple[str, Place], Suspicion] = {}

    def trace(self, tensor: torch.Tensor, place: Place) -> Trace:
        if torch.nn.parameter.is_lazy(tensor):
            return Trace((), (Step("weights", place, ()),), learned=True)
        known = self.traces.get(tensor)
        if known is not None and known.shape == tensor.shape:
            return known
        axes = unknown_axes(tensor.shape)
        if isinstance(tensor, torch.nn.Parameter):
            # Weights outlive every batch, so they must not collect one batch's roles.
            axes = unknown_axes(tensor.shape, "weights")
            return Trace(axes, (Step("weights", place, axes),), learned=True)
        trace = Trace(axes, (Step("input", place, axes),), learned=tensor.requires_grad)
        self.traces[tensor] = trace
        return trace

    def accuse(self, suspicion: Suspicion) -> None:
        """Its verdict waits until the same line comes round again, or the block ends."""
        if suspicion.place.through_library:
            return
        key = (suspicion.kind, suspicion.place, suspicion.fix)
        earlier = self._pending.get(key)
        if earlier is not None and earlier is not suspicion:
            self._judge(earlier)
        self._pending[key] = suspicion

    def close(self) -> list[Suspicion]:
        for suspicion in self._pending.values():
            self._judge(suspicion)
        self._pending.clear()
        self.traces.clear()
        return sorted(self.confirmed.values(), key=lambda suspicion: suspicion.order)

    def _judge(self, suspicion: Suspicion) -> None:
        if not suspicion.cleared and (suspicion.holds is None or suspicion.holds()):
            self.confirmed.setdefault((suspicion.kind, suspicion.place), suspicion)
