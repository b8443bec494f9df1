"""One intercepted call, as the rules see it, and the tables that lead a call to its rule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch

from course.shape_doctor.axes import PATH_LENGTH, Axis, Step, Trace
from course.shape_doctor.case import Case, Suspicion
from course.shape_doctor.places import Place


def tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


class Call:
    def __init__(
        self, case: Case, name: str, args: tuple, kwargs: dict, place: Place, layer: Any = None
    ) -> None:
        self.case, self.name, self.args, self.kwargs = case, name, args, kwargs
        self.place, self.layer = place, layer
        self.result: Any = None
        self.tensors = list(tensors_in([*args, *kwargs.values()]))
        # Taken before the call, which may change its input in place.
        self.inputs = [case.trace(tensor, place) for tensor in self.tensors]
        self._traces = {id(tensor): trace for tensor, trace in zip(self.tensors, self.inputs)}

    @property
    def first(self) -> Trace:
        return self.inputs[0]

    @property
    def title(self) -> str:
        return self.name if self.layer is None else type(self.layer).__name__

    def arg(self, position: int, *names: str, default: Any = None) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def trace(self, tensor: torch.Tensor) -> Trace:
        return self._traces[id(tensor)]

    def path(self, trace: Trace, axes: Sequence[Axis] | None = None) -> tuple[Step, ...]:
        """A tensor's path, continued into this call, or through it if the new `axes` are given."""
        step = Step(self.title, self.place, trace.axes if axes is None else tuple(axes))
        if trace.path[-1] == step:
            return trace.path
        if axes is None:
            step = step._replace(operation=f"into {self.title}")
        return (*trace.path[1 - PATH_LENGTH :], step)

    def emit(
        self,
        axes: Iterable[Axis],
        tensor: Any = None,
        main: Trace | None = None,
        pick: bool = False,
    ) -> Trace:
        """Give the result its axes. It inherits what the inputs carry, `main` before the others.

        `pick` says that the caller has recorded which steps were read.
        """
        tensor = self.result if tensor is None else tensor
        main, axes = main or self.first, tuple(axes)
        moved = axes != main.axes or self.layer is not None
        trace = Trace(axes, self.path(main, axes) if moved else main.path, dropped=main.dropped)
        if trace.shape != tensor.shape:
            raise ValueError(f"The rule for {self.name} gave {trace} for {tuple(tensor.shape)}.")
        for source in (*self.inputs, main):
            trace.marks.update(source.marks)
            trace.tags = trace.tags | source.tags  # torch.compile 2.10 fails on |= here
            trace.learned |= source.learned
            trace.run = source.run or trace.run
            run = source.run
            if run and not pick and run.time in source.axes and run.time not in axes:
                run.all_steps_read = True
        trace.packed = main.packed
        if not isinstance(tensor, torch.nn.Parameter):
            self.case.traces[tensor] = self.case.latest = trace
        return trace

    def suspect(
        self, kind: str, message: str, fix: str, trace: Trace, *axes: Axis, **more: Any
    ) -> Suspicion:
        """A suspicion about a tensor, placed on this call's line unless `place` is given."""
        more.setdefault("place", self.place)
        return Suspicion(kind, message, fix, path=self.path(trace), axes=axes, **more)

    def accuse(self, suspicion: Suspicion | None) -> None:
        if suspicion is not None:
            self.case.accuse(suspicion)

    def use(self, trace: Trace) -> None:
        """A layer or a loss takes this tensor, so what was done to it matters."""
        if trace.run and trace.holds(trace.run.time) and self.name != "linear":
            trace.run.all_steps_read = True
        if trace.run and trace.run.time.made_by == "cell":
            trace.run.steps_read.add(trace.run.time.size)
        for suspicion in trace.marks.values():
            if suspicion.on_use:
                suspicion.on_use = False
                suspicion.path = self.path(trace)
                self.case.accuse(suspicion)


Follower = Callable[[Call], Any]
Explainer = Callable[[Call], Suspicion | None]
FOLLOWERS: dict[str, Follower] = {}
EXPLAINERS: dict[str, Explainer] = {}
_Rule = TypeVar("_Rule", bound=Callable)


def _filed_in(table: dict, names: str) -> Callable[[_Rule], _Rule]:
    def file(rule: _Rule) -> _Rule:
        table.update(dict.fromkeys(names.split(), rule))
        return rule

    return file


def follows(names: str) -> Callable[[_Rule], _Rule]:
    """Register the rule that labels the result of these operations."""
    return _filed_in(FOLLOWERS, names)


def explains(names: str) -> Callable[[_Rule], _Rule]:
    """Register the rule that looks for the cause when one of these operations raises."""
    return _filed_in(EXPLAINERS, names)
