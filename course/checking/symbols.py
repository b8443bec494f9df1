"""Sizes in symbols, such as 4H or (N - T) // S. The text is parsed and walked, never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from course.display.text import as_tuple
from course.errors import CourseError
from course.language import _

FREE = -1  # the value of `None`, Keras's free axis
LARGEST_POWER_BITS = 256


def _power(base: int, exponent: int) -> int:
    if not 0 <= exponent * max(base.bit_length(), 1) <= LARGEST_POWER_BITS:
        raise ValueError
    return base**exponent


_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


def expression(text: str) -> str:
    """One size with its implied products written out: "4H" becomes "4*H"."""
    text = text.strip()
    if text.upper() == "NONE":
        return "None"
    return re.sub(
        r"/+", "//", re.sub(r"(?<=[\dA-Z)])\s*(?=[A-Z(])|(?<=[A-Z)])\s*(?=\d)", "*", text)
    )


@lru_cache(maxsize=1024)
def _tree(size: str) -> ast.expr:
    return ast.parse(size, mode="eval").body


def evaluate(size: str, sizes: Mapping[str, int]) -> int:
    """The value of whole numbers and letters joined by arithmetic."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(whole)):
                return whole
            case ast.Constant(value=float()):
                raise CourseError(_("Use whole numbers, with no decimal point."))
            case ast.Name(id=letter) if letter in sizes:
                return sizes[letter]
            case ast.Name(id=letter):
                message = (
                    _("There is no {name} in this question. Use the letters {known}, or numbers.")
                    if sizes
                    else _("There is no {name} in this question. Use numbers.")
                )
                raise CourseError(message.format(name=letter, known=", ".join(sizes)))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise SyntaxError

    if size == "None":
        return FREE
    try:
        return value(_tree(size))
    except CourseError:
        raise
    except (SyntaxError, ZeroDivisionError, ValueError, RecursionError):
        raise CourseError(
            _(
                "That could not be read. Use whole numbers and letters, with + - * and /, "
                "and put commas between the axes of a shape: (T, 2H)."
            )
        ) from None


def same_size(typed: str, expected: str, sizes: Mapping[str, int]) -> bool:
    """Whether two expressions agree, and not by luck: F*H is not 4H just because F is 4.

    Only the letters that were typed are varied, so 20 and 2H may stand for 4H and D*H.
    """
    trials = [sizes] + [
        {**sizes, letter: sizes[letter] * factor + 1}
        for letter in sizes
        if letter in typed
        for factor in (2, 7)
    ]
    return all(evaluate(typed, trial) == evaluate(expected, trial) for trial in trials)


@lru_cache(maxsize=1024)
def _size_of(axis: str, sizes: tuple[tuple[str, int], ...]) -> int:
    return evaluate(expression(axis), dict(sizes))


def measure(axes: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    """The shape that an author's space-separated axes, such as "B 4H", have at these sizes."""
    known = tuple(sizes.items())
    return tuple(sizes.get(axis) or _size_of(axis, known) for axis in axes.split())


def compact(size: str) -> str:
    """A size as people write it, with 4*H as 4H."""
    return re.sub(r"(?<=\d)\*(?=[A-Z])", "", size)


def written(axes: list[str] | tuple[str, ...]) -> str:
    """A shape as people write it."""
    return as_tuple(map(compact, axes))
