"""Shapes in symbols, as people type them. The text is parsed and walked, never executed."""

import ast
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache

from course.errors import CourseError

LONGEST_TEXT = 200
FREE = -1  # the value of `None`, Keras's free axis

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_SPELLINGS = str.maketrans("[]{}【】〔〕、;−–·⋅∗÷×✕", "()()()(),,--***/xx")
_WORDS = {
    "B": r"batch(?:[_ ]?size)?",
    "T": r"time(?:[_ ]?steps)?|steps|seq[_ ]?len",
    "F": r"input[_ ]?size|features?",
    "H": r"hidden(?:[_ ]?size)?",
    "D": r"(?:num_)?directions?",
    "L": r"(?:num_)?layers?",
    "N": r"rows",
    "V": r"vocab(?:ulary)?(?:[_ ]?size)?",
}


def _unwrap(text: str) -> str:
    """Drop brackets that enclose the whole text, but not those of `(N-T)/(S)`."""
    while text.startswith("(") and text.endswith(")"):
        depth = 0
        for character in text[:-1]:
            depth += (character == "(") - (character == ")")
            if depth == 0:
                return text
        text = text[1:-1].strip()
    return text


def _normalise(typed: str) -> str:
    if len(typed) > LONGEST_TEXT:
        raise CourseError(f"That is too long for a shape: use at most {LONGEST_TEXT} characters.")
    text = unicodedata.normalize("NFKC", typed).translate(_SPELLINGS).lower().strip(" \t\n`'\".。")
    if not text:
        raise CourseError("Type your answer first.")
    text = re.sub(r"^(?:torch\.size|size|shape)\s*[=:]?\s*", "", text)
    for letter, words in _WORDS.items():
        text = re.sub(rf"(?<![a-z])(?:{words})(?![a-z])", letter, text)
    # Feedback writes an axis as B=3, so learners do too.
    return _unwrap(re.sub(r"\s*=\s*\d+", "", text).upper())


def _expression(text: str) -> str:
    """One axis with its implied products written out: "4H" becomes "4*H"."""
    text = text.strip()
    if text == "NONE":
        return "None"
    return re.sub(
        r"/+", "//", re.sub(r"(?<=[\dA-Z)])\s*(?=[A-Z(])|(?<=[A-Z)])\s*(?=\d)", "*", text)
    )


def parse_shape(typed: str) -> list[str]:
    """The axes of a typed shape, each as an expression for `evaluate`."""
    text = _normalise(typed)
    if "," in text:
        # Between commas, an x can only be a product.
        parts = text.replace("X", "*").removesuffix(",").split(",")
    elif re.search(r"X|\bBY\b", text):
        parts = re.split(r"X|\bBY\b", text)
    else:
        parts = re.sub(r"\s*([-+*/])\s*", r"\1", text).split()
    return [_expression(part) for part in parts]


def parse_number(typed: str) -> str:
    """A typed count, such as `N - T` or `4,864`, as an expression for `evaluate`."""
    text = re.sub(r"(?<=\d)[, _](?=\d{3}(?!\d))", "", _normalise(typed))
    return _expression(text.replace("X", "*").removesuffix(","))


@lru_cache(maxsize=1024)
def _tree(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def evaluate(expression: str, sizes: Mapping[str, int]) -> int:
    """The value of whole numbers and letters joined by + - * and //."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(whole)):
                return whole
            case ast.Name(id=letter) if letter in sizes:
                return sizes[letter]
            case ast.Name(id=letter):
                allowed = f"the letters {', '.join(sizes)}, or numbers" if sizes else "numbers"
                raise CourseError(f"There is no {letter} in this question. Use {allowed}.")
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise SyntaxError

    if expression == "None":
        return FREE
    try:
        return value(_tree(expression))
    except CourseError:
        raise
    except (SyntaxError, ZeroDivisionError, ValueError, RecursionError):
        raise CourseError(
            "That could not be read. Use whole numbers and letters, with + - * and /, "
            "and put commas between the axes of a shape: (T, 2H)."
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


def measure(axes: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    """The shape that an author's space-separated axes, such as "B 4H", have at these sizes."""
    return tuple(evaluate(_expression(axis), sizes) for axis in axes.split())


def written(axes: list[str] | tuple[str, ...]) -> str:
    """Axes as Python writes a tuple, with 4*H as 4H."""
    body = ", ".join(re.sub(r"(?<=\d)\*(?=[A-Z])", "", axis) for axis in axes)
    return f"({body},)" if len(axes) == 1 else f"({body})"
