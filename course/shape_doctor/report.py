"""What the doctor hands back: findings, each with the path of the axes that led to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from course.display.finding import Finding
from course.errors import CourseError
from course.shape_doctor.axes import Axis, Step
from course.shape_doctor.case import Suspicion


@dataclass(frozen=True)
class PathAxis:
    name: str  # empty when its role is unknown
    size: int
    sources: tuple[int, ...]  # the positions that it came from, in the step before
    at_fault: bool


@dataclass(frozen=True)
class PathStep:
    operation: str
    lineno: int | None
    axes: tuple[PathAxis, ...]


@dataclass(frozen=True)
class ShapeFinding(Finding):
    path: tuple[PathStep, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        where = f", line {self.lineno}" if self.lineno else ""
        code = f"\n    {self.line}" if self.line else ""
        return f"{self.kind}{where}:{code}\n  {self.message}\n  Fix: {self.fix}"


class Report:
    """`findings` is filled when the block ends, with the root cause first."""

    def __init__(self, namer: Callable[[torch.Tensor, str], None]) -> None:
        self.findings: list[ShapeFinding] = []
        self._namer: Callable[[torch.Tensor, str], None] | None = namer

    def name(self, tensor: torch.Tensor, names: str) -> None:
        """Say what a tensor's axes are, as in `report.name(x, "batch time feature")`."""
        if self._namer is None:
            raise CourseError("Name the axes inside the doctor's block, before the model runs.")
        self._namer(tensor, names)

    def _fill(self, suspicions: list[Suspicion]) -> None:
        self.findings.extend(map(_finding, suspicions))
        self._namer = None

    def __str__(self) -> str:
        if not self.findings:
            return "The shape doctor found nothing."
        return "\n".join(f"Shape doctor: {finding}" for finding in self.findings)

    __repr__ = __str__


def _finding(suspicion: Suspicion) -> ShapeFinding:
    at_fault = set().union(*map(_families, suspicion.axes))
    befores = (None, *suspicion.path)
    path = tuple(_path_step(*pair, at_fault) for pair in zip(suspicion.path, befores))
    place = suspicion.place
    return ShapeFinding(
        suspicion.kind,
        suspicion.message,
        suspicion.fix,
        place.line,
        place.filename,
        place.lineno,
        path,
    )


def _families(axis: Axis) -> set[int]:
    return {axis.family, *(part.family for part in axis.parts)}


def _path_step(step: Step, before: Step | None, at_fault: set[int]) -> PathStep:
    earlier = before.axes if before else ()
    axes = []
    for axis in step.axes:
        same = [i for i, old in enumerate(earlier) if old is axis]
        related = [i for i, old in enumerate(earlier) if _families(old) & _families(axis)]
        guilty = bool(_families(axis) & at_fault)
        axes.append(PathAxis(axis.name, axis.size, tuple(same or related), guilty))
    return PathStep(step.operation, step.place.lineno, tuple(axes))
