"""A mark in words."""

from collections.abc import Mapping, Sequence
from textwrap import indent
from typing import Any

import torch

from course.checking.cases import Case, Draw
from course.checking.comparing import sized_shape
from course.checking.exercise import Exercise
from course.checking.marks import Mark, Problem
from course.checking.running import seeded_inputs
from course.language import _, later, plural

_PROBLEMS = {
    "stub": later("Replace `raise NotImplementedError` with your code."),
    "no-return": later("Your answer returned None. Is a `return` missing?"),
    "results": later("You returned {mine}, and should return `({names})`."),
    "type": later("Your `{name}` is {mine}, and it should be {right}."),
    "shape": later("Your `{name}` is {mine}, and it should be {right}."),
    "value": later("Your `{name}` is {mine}, and it should be {right}."),
    "literal": later("Your `{name}` is `{mine}`, and it should be `{right}`."),
    "other": later("Your `{name}` is not the right one."),
    "length": later("Your `{name}` has {mine} items, and it should have {right}."),
    "keys": later("Your `{name}` has the keys `{mine}`, and it should have `{right}`."),
    "dtype": later("Your `{name}` has dtype {mine}, and it should be {right}."),
    "too-large": later("Your `{name}` is too large to compare."),
    "values": later(
        "Your `{name}` has the right shape, {shape}, but {wrong} of its {size} values differ. "
        "`{name}[{place}]` is {mine}, and it should be {right}."
    ),
    "no-gradient": later(
        "The result is right, but no gradient reaches `{name}`, so training could not use it. "
        "Look for `detach`, `no_grad`, `item` or NumPy in your code."
    ),
    "gradient": later(
        "The result is right, but its gradient for `{name}` is not. Look for a part of the "
        "calculation that is detached."
    ),
    "changed": later(
        "The result is right, but your code changed its input `{name}`, which the caller may "
        "still need. Look for `+=`, `*=`, an assignment into it or to one of its attributes, or a "
        "method whose name ends in an underscore."
    ),
    "used-torch": later(
        "The result is right, but your code asked PyTorch for it. Work it out in plain Python."
    ),
    "raised": later("Your code raised {error}:"),
    "raised-at": later("Your code raised {error} at `{line}`:"),
    "rule": later("Your answer broke a rule of the exercise."),
}
_TYPES = {
    "tensor": later("a tensor"),
    "array": later("a NumPy array"),
    "text": later("a string"),
    "none": "None",
    "dict": later("a dict"),
    "sequence": later("a tuple or list of {detail}"),
    "truth": later("True or False"),
    "number": later("a Python number"),
    "other": later("an object of type {detail}"),
}
_EDGES = {
    "sizes": later("Your answer works on ordinary sizes, but not when {sizes}."),
    "equal": later("Your answer works on ordinary sizes, but not on equal ones: {sizes}."),
    "negative": later("Your answer works on ordinary values, but not when all are negative."),
    "ties": later("Your answer works on ordinary values, but not when some are equal or zero."),
    "large": later("Your answer works on ordinary values, but not on large ones."),
}


def as_code(text: str) -> str:
    """A paragraph that a card shows letter for letter."""
    return indent(text, "    ", lambda line: True)


def _broken_rule(rule: str, facts: Mapping[str, Any], exercise: Exercise) -> str:
    try:
        # A key may also give `require` the sentence itself.
        return _(exercise.rules[rule], **facts) if rule in exercise.rules else rule
    except (LookupError, ValueError):  # graded code can send any facts it likes
        return ""


def _problem(problem: Problem, exercise: Exercise) -> str:
    facts = dict(problem.facts)
    if problem.kind == "rule" and (text := _broken_rule(facts["rule"], facts["facts"], exercise)):
        return text
    for side in ("mine", "right"):
        if isinstance(kind := facts.get(side), list):
            facts[side] = _(_TYPES[kind[0]], detail=kind[1])
    text = _(_PROBLEMS[problem.kind], **facts)
    if facts.get("nan"):
        text += " " + _("NaN spreads to everything that is computed from it.")
    return text + (f"\n\n{as_code(facts['text'])}" if facts.get("text") else "")


def _input(value: Any, draw: Draw) -> str:
    """An input's shape or, if it is short, its value. Nothing for any other."""
    if hasattr(value, "shape"):
        small = isinstance(value, torch.Tensor) and value.ndim == 1 and len(value) <= 9
        listed = f" = {value.tolist()}" if small and not value.is_floating_point() else ""
        return sized_shape(draw.axes_of(value), value.shape) + listed
    if isinstance(value, list | tuple) and value and all(hasattr(v, "shape") for v in value):
        shapes = [_input(item, draw) for item in value[:4]] + ["..."] * (len(value) > 4)
        return f"= [{', '.join(shapes)}]"
    if isinstance(value, int | float | str | list | tuple | Mapping | torch.nn.Module):
        text = repr(value)
        return f"= `{text}`" if len(text) <= 80 and "\n" not in text else ""
    return ""


def _inputs(exercise: Exercise, case: Case) -> str:
    with seeded_inputs(exercise.public, case) as (inputs, draw):
        return ", ".join(
            f"`{name}` {_input(given, draw)}".strip() for name, given in inputs.items()
        )


def describe(mark: Mark, exercise: Exercise, cases: Sequence[Case]) -> str:
    if mark.problem is None:
        return plural("Right on its {n} case.", "Right on all {n} cases.", len(cases))
    parts = [_problem(mark.problem, exercise)]
    if mark.case is None:
        return parts[0]
    case = cases[mark.case]
    if case.edge:
        sizes = ", ".join(f"{letter}={size}" for letter, size in case.fixed.items())
        parts.insert(0, _(_EDGES[case.edge], sizes=sizes))
    if mark.mistake:
        mistake = exercise.mistake(mark.mistake)
        where = _("(See section {number} of the chapter.)", number=mistake.section)
        parts.append(f"{_(mistake.explanation)} {where}")
    parts.append(_("The case: {inputs}.", inputs=_inputs(exercise, case)))
    if mark.printed.strip():
        parts += [_("On this case your code printed:"), as_code(mark.printed.rstrip())]
    return "\n\n".join(parts)
