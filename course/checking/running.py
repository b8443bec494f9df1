"""Run an answer on a case, and write down what it did as plain data."""

import contextlib
import io
import random
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from cProfile import Profile
from dataclasses import dataclass, field, replace
from functools import cache
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from course.checking.cases import Case, Draw
from course.checking.exercise import PublicHalf, Unmet
from course.checking.plain import Plain, fingerprint, to_plain
from course.errors import CourseError

MOST_PRINTED = 1_000


@dataclass(frozen=True)
class Observation:
    """What an answer did on one case. Every field survives a trip through JSON."""

    value: Plain | None = None
    error: str = ""  # the exception's type, if it raised
    error_kind: str = ""  # a broken rule, or the `kind` of one of the course's own errors
    error_text: str = ""
    error_line: str = ""  # the learner's own line
    facts: dict[str, Any] = field(default_factory=dict)  # about a broken rule
    changed: list[str] = field(default_factory=list)  # inputs that it modified
    printed: str = ""
    gradients: dict[str, Plain] = field(default_factory=dict)  # by input; absent if none arrives
    used_torch: bool = False


class _FirstLines(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MOST_PRINTED - self.tell())])
        return len(text)


@contextlib.contextmanager
def _apart() -> Iterator[None]:
    """The caller's random state, gradient mode and warning filters are put back afterwards."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _draw(exercise: PublicHalf, case: Case) -> tuple[dict[str, Any], Draw]:
    torch.set_grad_enabled(True)  # the answer may have left it off on the case before
    torch.default_generator.manual_seed(case.seed)
    draw = Draw(case.sizes, random.Random(case.seed), values=case.values)
    return exercise.inputs(draw), draw


@contextlib.contextmanager
def seeded_inputs(exercise: PublicHalf, case: Case) -> Iterator[tuple[dict[str, Any], Draw]]:
    """Fresh inputs for a case."""
    with _apart():
        yield _draw(exercise, case)


@contextlib.contextmanager
def noting_calls(package: str, until: str = "") -> Iterator[set[str]]:
    """The names of the package's functions that the block calls. Noting them is slow, so it ends
    at the function `until`."""
    called, profiler = set(), sys.getprofile()
    inside = cache(lambda module: f"{module}.".startswith(f"{package}."))

    def note(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and inside(function.__module__):
            called.add(function.__name__)
        elif event == "call" and inside(frame.f_globals.get("__name__")):
            called.add(frame.f_code.co_qualname)
            if until in called:
                sys.setprofile(None)

    sys.setprofile(note)
    try:
        yield called
    finally:
        if isinstance(profiler, Profile):  # as under %prun. It cannot be set like a function.
            profiler.enable()
        else:
            sys.setprofile(profiler)


def _own_line(error: BaseException, answer: Any) -> str:
    """The deepest line of the traceback that is the learner's: in a cell, or the answer's file."""
    home = getattr(answer, "__module__", None)
    frames = [
        (frame, lineno)
        for frame, lineno in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") in (home, "__main__")
    ]
    return (traceback.StackSummary.extract(iter(frames[-1:]))[0].line or "") if frames else ""


def _raised(error: BaseException, answer: Any, printed: str) -> Observation:
    kind = getattr(error, "kind", "")
    if isinstance(error, CourseError) and not kind:
        # Its words change with the language, but the place that raises it does not.
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        kind = f"{frame.f_code.co_qualname}:{line}"
    facts = error.facts if isinstance(error, Unmet) else {}
    return Observation(
        error=type(error).__name__,
        error_kind=kind[:MOST_PRINTED] if isinstance(kind, str) else "",
        error_text=str(error)[:MOST_PRINTED],
        error_line=_own_line(error, answer),
        facts={k: v if type(v) in (int, float) else str(v)[:200] for k, v in facts.items()},
        printed=printed,
    )


def _sources(given: Any) -> list[torch.Tensor]:
    return list(given.parameters()) if hasattr(given, "parameters") else [given.requires_grad_()]


def _gradients(result: Any, sources: Mapping[str, list[torch.Tensor]]) -> dict[str, Plain]:
    """For each input named, the gradient of an uneven sum of all that the answer returned."""
    found = {}
    with contextlib.suppress(Exception):  # code that cannot be differentiated has no gradient
        results = filter(torch.is_tensor, tree_leaves(result))
        total: Any = sum((r.flatten() * torch.arange(r.numel()).cos()).sum() for r in results)
        leaves = [tensor for tensors in sources.values() for tensor in tensors]
        slopes = iter(torch.autograd.grad(total, leaves, materialize_grads=True))
        for name, tensors in sources.items():
            parts = [next(slopes).numpy(force=True) for _tensor in tensors]
            found[name] = to_plain(np.concatenate(parts, axis=None))
    return found


def _run(
    exercise: PublicHalf, answer: Callable[..., Any], case: Case, tracked: Sequence[str]
) -> Observation:
    printed, inputs = _FirstLines(), _draw(exercise, case)[0]
    sources = {name: _sources(given) for name, given in inputs.items() if name in tracked}
    noting = noting_calls("torch") if exercise.without_torch else contextlib.nullcontext()
    guarded = {name: value for name, value in inputs.items() if name not in exercise.may_change}
    before = {name: fingerprint(value) for name, value in guarded.items()}
    try:
        with contextlib.redirect_stdout(printed), noting as called:
            result = exercise.observe(answer, inputs)
        value = to_plain(result)
    except (Exception, SystemExit) as error:
        return _raised(error, answer, printed.getvalue())
    return Observation(
        value,
        changed=[name for name in guarded if fingerprint(guarded[name]) != before[name]],
        printed=printed.getvalue(),
        gradients=_gradients(result, sources) if sources else {},
        used_torch=bool(called),
    )


def _observe(exercise: PublicHalf, answer: Callable[..., Any], case: Case) -> Observation:
    # Right answers share out the gradient of a tie in different ways.
    tracked = () if case.values else exercise.gradients
    seen = _run(exercise, answer, case, tracked)
    if tracked and (seen.error or seen.printed):
        # Tracking has errors and printed words of its own, which would only confuse.
        return replace(_run(exercise, answer, case, ()), gradients=seen.gradients)
    return seen


def observe_all(
    exercise: PublicHalf, answer: Callable[..., Any], cases: Iterable[Case]
) -> list[Observation]:
    with _apart():
        return [_observe(exercise, answer, case) for case in cases]


def observe(exercise: PublicHalf, answer: Callable[..., Any], case: Case) -> Observation:
    return observe_all(exercise, answer, [case])[0]
