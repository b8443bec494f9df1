"""Run an answer on a case, and write down what it did as plain data."""

import contextlib
import io
import random
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from course.checking.cases import Case, Draw
from course.checking.exercise import Exercise
from course.checking.plain import Plain, fingerprint, to_plain
from course.checking.symbols import written

MOST_PRINTED = 1_000


@dataclass(frozen=True)
class Observation:
    """What an answer did on one case. Every field survives a trip through JSON."""

    value: Plain | None = None
    error: str = ""  # the exception's type, if it raised
    error_text: str = ""
    error_line: str = ""  # the learner's own line
    changed: list[str] = field(default_factory=list)  # inputs that it modified
    printed: str = ""


class _FirstLines(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MOST_PRINTED - self.tell())])
        return len(text)


@contextlib.contextmanager
def seeded_inputs(exercise: Exercise, case: Case) -> Iterator[tuple[dict[str, Any], Draw]]:
    """Fresh inputs for a case. The caller's random state is put back afterwards."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(case.seed)
        draw = Draw(case.sizes, random.Random(case.seed))
        yield exercise.inputs(draw), draw


def _own_line(error: BaseException, answer: Any) -> str:
    """The deepest line of the traceback that is the learner's: in a cell, or the answer's file."""
    home = getattr(answer, "__module__", None)
    frames = [
        (frame, lineno)
        for frame, lineno in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") in (home, "__main__")
    ]
    return (traceback.StackSummary.extract(iter(frames[-1:]))[0].line or "") if frames else ""


def observe(exercise: Exercise, answer: Callable[..., Any], case: Case) -> Observation:
    printed = _FirstLines()
    with seeded_inputs(exercise, case) as (inputs, _):
        guarded = {name: value for name, value in inputs.items() if name not in exercise.may_change}
        before = {name: fingerprint(value) for name, value in guarded.items()}
        try:
            with contextlib.redirect_stdout(printed):
                value = to_plain(exercise.observe(answer, inputs))
        except (Exception, SystemExit) as error:
            return Observation(
                error=type(error).__name__,
                error_text=str(error)[:MOST_PRINTED],
                error_line=_own_line(error, answer),
                printed=printed.getvalue(),
            )
        changed = [name for name in guarded if fingerprint(guarded[name]) != before[name]]
    return Observation(value, changed=changed, printed=printed.getvalue())


def sized_shape(axes: str | None, shape: Any) -> str:
    """A shape as feedback writes it: (B=3, H=5)."""
    names = axes.split() if axes else [""] * len(shape)
    return written([f"{a}={n}" if a and not a.isdigit() else str(n) for a, n in zip(names, shape)])


def describe_inputs(exercise: Exercise, case: Case) -> str:
    """The inputs of a case in one line, with their axes named."""

    def describe(value: Any, draw: Draw) -> str:
        if hasattr(value, "shape"):
            axes = draw.axes_of(value)
            small = isinstance(value, torch.Tensor) and value.ndim == 1 and len(value) <= 9
            listed = f" = {value.tolist()}" if small and not value.is_floating_point() else ""
            return f" {sized_shape(axes, value.shape)}{listed}"
        if isinstance(value, list | tuple) and value and hasattr(value[0], "shape"):
            return " =" + " and".join(describe(item, draw) for item in value[:4])
        if isinstance(value, int | float | str | list | tuple | Mapping | torch.nn.Module):
            text = repr(value)
            return f" = `{text}`" if len(text) <= 80 and "\n" not in text else ""
        return ""

    with seeded_inputs(exercise, case) as (inputs, draw):
        return ", ".join(f"`{name}`{describe(value, draw)}" for name, value in inputs.items())
