"""`try_cases`: try an answer on worked cases, where its key is not on the learner's machine."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

from course.checking.feedback import as_code
from course.display.cards import Card
from course.language import _


def _verdict(answer: Callable[..., Any], cases: Sequence[tuple[Sequence[Any], Any]]) -> Card:
    for number, (arguments, expected) in enumerate(cases, 1):
        title = _("✗ Worked case {number} fails", number=number)
        try:
            result = answer(*copy.deepcopy(arguments))
        except Exception as error:
            if isinstance(error, NotImplementedError) and not str(error):
                return Card(
                    _("Not attempted"), _("Replace `raise NotImplementedError` with your code.")
                )
            return Card(title, as_code(f"{type(error).__name__}: {error}"), "bad")
        try:
            torch.testing.assert_close(result, expected, rtol=0, atol=1e-3)
        except (AssertionError, TypeError):
            parts = [
                _("You returned:"),
                as_code(repr(result)),
                _("It should be:"),
                as_code(repr(expected)),
            ]
            return Card(title, "\n\n".join(parts), "bad")
    return Card(
        _("✓ The worked cases pass"), _("The marking also tries other sizes and values."), "good"
    )


def try_cases(answer: Callable[..., Any], cases: Sequence[tuple[Sequence[Any], Any]]) -> None:
    """Show whether the answer gives each case's result. A case is (arguments, result)."""
    _verdict(answer, cases).show()
