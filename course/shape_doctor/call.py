"""One intercepted call, as the rules see it, and the tables that lead a call to its rule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import torch

from course.shape_doctor.axes import Axis, Hop
from course.shape_doctor.evidence import Casebook, Suspicion, Trail
from course.shape_doctor.places import Place
from course.shape_doctor.wording import wording

PATH_LENGTH = 8
# Marks that explain a failure which has no better cause of its own.
EARLIER_DOUBTS = ("unpacked", "state sample", "scrambled", "batch dropped", "features dropped")


def tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


class TorchCall:
    def __init__(
        self, case: Casebook, name: str, args: tuple, kwargs: dict, place: Place, layer: Any = None
    ) -> None:
        self.case, self.name, self.args, self.kwargs = case, name, args, kwargs
        self.place, self.layer = place, layer
        self.function: Any = None
        self.result: Any = None
        self.accuse = case.accuse
        self.tensors = list(tensors_in([*args, *kwargs.values()]))
        # Taken before the call, which may change its input in place.
        self.inputs = [case.trail(tensor, place) for tensor in self.tensors]
        self._trails = {id(tensor): trail for tensor, trail in zip(self.tensors, self.inputs)}

    @property
    def first(self) -> Trail:
        return self.inputs[0]

    @property
    def title(self) -> str:
        return self.name if self.layer is None else type(self.layer).__name__

    def arg(self, position: int, *names: str, default: Any = None) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def dim(self, position: int = 1) -> int:
        """The axis that the call works along."""
        rank = len(self.first.axes) + (self.name in ("stack", "unsqueeze"))
        return self.arg(position, "dim", "axis", "dimension", default=0) % max(rank, 1)

    def trail(self, tensor: torch.Tensor) -> Trail:
        return self._trails[id(tensor)]

    def path(self, trail: Trail, axes: Sequence[Axis] | None = None) -> tuple[Hop, ...]:
        """A tensor's path, continued into this call, or through it if the new `axes` are given."""
        step = Hop(self.title, self.place, trail.axes if axes is None else tuple(axes))
        if trail.path[-1] == step:
            return trail.path
        if axes is None:
            step = step._replace(entering=True)
        return (*trail.path[1 - PATH_LENGTH :], step)

    def emit(
        self,
        axes: Iterable[Axis],
        tensor: Any = None,
        main: Trail | None = None,
        pick: bool = False,
    ) -> Trail:
        """Give the result its axes. It inherits what the inputs carry, `main` before the others.

        `pick` says that the caller has recorded which steps were read.
        """
        tensor = self.result if tensor is None else tensor
        main, axes = main or self.first, tuple(axes)
        moved = axes != main.axes or self.layer is not None
        trail = Trail(axes, self.path(main, axes) if moved else main.path, dropped=main.dropped)
        if trail.shape != tensor.shape:
            raise ValueError(
                f"The rule for {self.name} gave {trail.shape} for {tuple(tensor.shape)}."
            )
        for source in (*self.inputs, main):
            trail.marks.update(source.marks)
            trail.tags = trail.tags | source.tags  # torch.compile 2.10 fails on |= here
            trail.learned |= source.learned
            trail.run = source.run or trail.run
            run = source.run
            if run and not pick and run.time in source.axes and run.time not in axes:
                run.all_steps_read = True
        trail.packed = main.packed
        if not isinstance(tensor, torch.nn.Parameter):
            self.case.trails[tensor] = self.case.latest = trail
        return trail

    def suspect(
        self,
        code: str,
        trail: Trail,
        *axes: Axis,
        place: Place | None = None,
        holds: Callable[[], bool] | None = None,
        on_use: bool = False,
        **facts: Any,
    ) -> Suspicion:
        """A suspicion about some axes of a tensor. `code` names its entry in findings.toml."""
        facts |= {"layer": self.title, "input": self.first.axes, "shape": trail.axes}
        facts |= {"size": axes[0].size if axes else 0, "maker": trail.run and trail.run.name}
        place, path = place or self.place, self.path(trail)
        return Suspicion(wording(code), facts, place, path, axes, holds, on_use, trail.run)

    def carried(self, *names: str) -> Suspicion | None:
        """The first of these marks that any input carries."""
        marks = (t.marks[name] for name in names for t in self.inputs if name in t.marks)
        return next(marks, None)

    def use(self, trail: Trail) -> None:
        """A layer or a loss takes this tensor, so what was done to it matters."""
        if trail.run and trail.holds(trail.run.time) and self.name != "linear":
            trail.run.all_steps_read = True
        if trail.run and trail.run.time.made_by == "cell":
            trail.run.steps_read.add(trail.run.time.size)
        for suspicion in trail.marks.values():
            if suspicion.on_use:
                suspicion.on_use = False
                suspicion.path = self.path(trail)
                self.accuse(suspicion)


Rule = Callable[[TorchCall], Any]
_ALSO_ELEMENTWISE = "truediv floordiv mod and or invert where masked_fill square leaky_relu elu"


@cache
def _is_elementwise(name: str) -> bool:
    if name in _ALSO_ELEMENTWISE.split():
        return True
    operator: Any = getattr(torch.ops.aten, name, None)
    overloads = operator.overloads() if hasattr(operator, "overloads") else []
    return any(torch.Tag.pointwise in getattr(operator, each).tags for each in overloads)


class RuleBook(dict[str, Rule]):
    """Rules by operation. As a decorator, it files a rule under each of some names."""

    def __call__(self, names: str) -> Callable[[Rule], Rule]:
        def file(rule: Rule) -> Rule:
            self.update(dict.fromkeys(names.split(), rule))
            return rule

        return file

    def ask(self, call: TorchCall) -> Any:
        elementwise = call.name not in self and call.inputs and _is_elementwise(call.name)
        rule = self.get("elementwise" if elementwise else call.name)
        return rule(call) if rule else NotImplemented


follows = RuleBook()  # these label the result of a call that succeeded
explains = RuleBook()  # these look for the cause when a call raises
