"""What a trace of a model holds, with its loops folded, and the same as a plain table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest
from textwrap import indent
from typing import Any

from course.display.text import as_tuple, in_columns
from course.language import _, plural

LONGEST_LOOP = 64  # the most layers in one turn of a loop that is still folded


@dataclass
class SeenTensor:
    """One tensor that a layer took or gave. An axis whose meaning is unknown is named ""."""

    label: str  # where it lies in a tuple or dict, or what a failing line calls it
    sizes: tuple[int, ...]
    names: list[str]
    dtype: str
    serial: int  # the same wherever the same tensor appears
    packed: bool = False

    @property
    def axes(self) -> list[str]:
        names = [_("steps"), *self.names[1:]] if self.packed else self.names
        return [f"{name}={n}" if name else str(n) for name, n in zip(names, self.sizes)]

    @property
    def remark(self) -> str:
        words = [_("packed")] * self.packed + [self.dtype] * (self.dtype != "float32")
        return " ".join(words)

    def __str__(self) -> str:
        return f"{self.label} {as_tuple(self.axes)} {self.remark}".strip()


@dataclass
class LayerCall:
    """One call of a layer, or the line between layers that failed."""

    name: str
    kind: str  # the layer's class, or "" for a line
    depth: int
    takes: list[SeenTensor]
    gives: list[SeenTensor] = field(default_factory=list)
    settings: str = ""
    line: str = ""  # the model's own line of code that made the call
    weights: dict[str, tuple[int, ...]] = field(default_factory=dict)  # its own, not its layers'
    parameters: int = 0
    call: int = 1  # counts the calls of this layer
    turns: tuple[int, int, int] = (1, 1, 1)  # of a loop: the first and last it stands for, and all
    finished: bool = False
    failed: bool = False
    inner: list["LayerCall"] = field(default_factory=list)

    @property
    def repeats(self) -> str:
        first, last, count = self.turns
        if count == 1:
            return _("call {n}", n=self.call) if self.call > 1 and not self.finished else ""
        if first == last:
            return _("turn {first} of {n}", first=first, n=count)
        if (first, last) == (1, count):
            return plural("{n} time", "{n} times", count)
        return _("turns {first}-{last} of {n}", first=first, last=last, n=count)

    @property
    def title(self) -> str:
        title = f"{self.name} {self.kind}".strip() or _("a line of code")
        return f"{title} ({self.repeats})" if self.repeats else title

    @property
    def outcome(self) -> str:
        """What stands in place of the shapes, when it gave none."""
        return _("fails") if self.failed else _("no tensor") if self.finished else _("fails inside")

    def walk(self) -> Iterator["LayerCall"]:
        yield self
        for step in self.inner:
            yield from step.walk()


def _longest_repeat(keys: Sequence[Any], start: int) -> tuple[int, int]:
    """The length of a turn, and the number of turns, that cover most of the keys from start."""
    best = 1, 1
    for period in range(1, min(LONGEST_LOOP, (len(keys) - start) // 2) + 1):
        turn, turns = keys[start : start + period], 1
        while keys[start + turns * period : start + (turns + 1) * period] == turn:
            turns += 1
        if turns > 1 and period * turns > best[0] * best[1]:
            best = period, turns
    return best


def _shapes_of(turn: Sequence[LayerCall]) -> list[Any]:
    return [
        (step.name, [shape.sizes for shape in step.takes + step.gives])
        for outer in turn
        for step in outer.walk()
    ]


def folded(steps: Sequence[LayerCall]) -> Iterator[LayerCall]:
    """The steps and those inside them, in order, with a loop's like turns shown once.

    Where the shapes keep changing, only the first and the last turns are kept.
    """
    keys = [(step.name, step.line, step.finished) for step in steps]
    start = 0
    while start < len(steps):
        period, count = _longest_repeat(keys, start)
        turns = [steps[start + k * period : start + (k + 1) * period] for k in range(count)]
        shapes = [_shapes_of(turn) for turn in turns] if count > 1 else [[]]
        runs = [list(run) for _shapes, run in groupby(range(count), shapes.__getitem__)]
        for run in runs if len(runs) <= 2 else [runs[0], runs[-1]]:
            for step in turns[run[0]]:
                yield replace(step, turns=(run[0] + 1, run[-1] + 1, count))
                yield from folded(step.inner)
        start += period * count


@dataclass(repr=False)
class LayerTable:
    """The model as a whole, then each layer in the order of the calls, up to any failure."""

    steps: list[LayerCall]
    error: str = ""  # the real exception's type and message
    assumed_batch: bool = False  # no names were given, so the batch axis is a guess

    @property
    def failure(self) -> LayerCall | None:
        return next((step for step in self.steps if step.failed), None)

    @property
    def verdict(self) -> str:
        """Where it failed, in one line, or "" if it ran."""
        step = self.failure
        if step is None:
            return ""
        if not step.kind:
            return _("It fails at: {line}", line=step.line)
        if step.line:
            return _("It fails in {layer} at: {line}", layer=step.title, line=step.line)
        return _("It fails in {layer}.", layer=step.title)

    def __str__(self) -> str:
        rows = [[_("layer"), _("takes"), _("gives"), _("parameters")]]
        for step in self.steps:
            columns = [
                ["  " * step.depth + step.title],
                [str(shape) for shape in step.takes],
                [str(shape) for shape in step.gives] or [step.outcome],
                [f"{step.parameters:,}"] if step.parameters else [],
            ]
            rows += map(list, zip_longest(*columns, fillvalue=""))
        lines = in_columns(rows, last_is_number=True)
        if self.error:
            lines += [self.verdict, indent(self.error, "    ")]
        return "\n".join(lines)

    __repr__ = __str__
