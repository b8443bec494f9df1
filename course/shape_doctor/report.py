"""What the doctor hands back: findings, each with the path of the axes that led to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from course.display.finding import Finding
from course.display.text import as_tuple
from course.errors import CourseError
from course.language import _, later
from course.shape_doctor.axes import Axis, Hop
from course.shape_doctor.evidence import Suspicion

_STARTS = {"input": later("input"), "named": later("named input"), "weights": later("weights")}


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
    is_note: bool = field(default=False, repr=False)

    @property
    def title(self) -> str:
        if self.is_note:
            if self.lineno:
                return _("Shape doctor: check that you meant line {line}", line=self.lineno)
            return _("Shape doctor: no fault found, but the check is not complete")
        if self.lineno:
            return _("Shape doctor: {kind}, line {line}", kind=self.kind, line=self.lineno)
        return _("Shape doctor: {kind}", kind=self.kind)

    @property
    def advice(self) -> str:
        return self.fix if self.is_note else _("Fix: {fix}", fix=self.fix)

    def __str__(self) -> str:
        code = f":\n    {self.line}" if self.line else ""
        return f"{self.title}{code}\n  {self.message}\n  {self.advice}"


class ShapeReport:
    """Filled when the block ends. `findings` holds the faults, with the root cause first.

    `notes` holds what could not be checked, and lines that only their author can judge.
    """

    def __init__(self, namer: Callable[[torch.Tensor, str], None]) -> None:
        self.findings: list[ShapeFinding] = []
        self.notes: list[ShapeFinding] = []
        self._namer: Callable[[torch.Tensor, str], None] | None = namer

    def name(self, tensor: torch.Tensor, names: str) -> None:
        """Say what a tensor's axes are, as in `report.name(x, "batch time feature")`."""
        if self._namer is None:
            raise CourseError(_("Name the axes inside the doctor's block, before the model runs."))
        self._namer(tensor, names)

    def _fill(self, suspicions: list[Suspicion]) -> None:
        for finding in map(_finding, suspicions):
            (self.notes if finding.is_note else self.findings).append(finding)
        self._namer = None

    def __str__(self) -> str:
        text = "\n".join(map(str, self.findings + self.notes))
        return text or _("The shape doctor found nothing.")

    __repr__ = __str__


def _finding(suspicion: Suspicion) -> ShapeFinding:
    at_fault = {family for axis in suspicion.axes for family in _families(axis)}
    befores = (None, *suspicion.path)
    path = tuple(_path_step(*pair, at_fault) for pair in zip(suspicion.path, befores))
    facts = {k: as_tuple(v) if isinstance(v, tuple) else v for k, v in suspicion.facts.items()}
    message, fix = suspicion.wording.filled(facts)
    place, is_note = suspicion.place, suspicion.wording.note
    return ShapeFinding(
        suspicion.kind, message, fix, place.line, place.filename, place.lineno, path, is_note
    )


def _families(axis: Axis) -> set[int]:
    return {family for each in (axis, *axis.parts) for family in (each.family, *each.mixes)}


def _sources(axis: Axis, earlier: tuple[Axis, ...]) -> tuple[int, ...]:
    """The earlier axes whose entries this one holds."""
    found: set[int] = set()
    for atom in axis.atoms:
        same = {i for i, old in enumerate(earlier) if atom in old.atoms}
        found |= same or {i for i, old in enumerate(earlier) if _families(old) & _families(atom)}
    return tuple(sorted(found))


def _path_step(hop: Hop, before: Hop | None, at_fault: set[int]) -> PathStep:
    earlier = before.axes if before else ()
    axes = tuple(
        PathAxis(axis.name, axis.size, _sources(axis, earlier), bool(_families(axis) & at_fault))
        for axis in hop.axes
    )
    operation = _(_STARTS[hop.operation]) if hop.operation in _STARTS else hop.operation
    if hop.entering:
        operation = _("into {layer}", layer=operation)
    return PathStep(operation, hop.place.lineno, axes)
