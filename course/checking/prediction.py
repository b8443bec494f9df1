"""Questions that a learner commits to before a cell answers them."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase

from course.checking.symbols import (
    evaluate,
    measure,
    parse_number,
    parse_shape,
    same_size,
    written,
)
from course.errors import CourseError


@dataclass(frozen=True)
class Reply:
    """Whether a prediction was right, with a mark and a remark for each axis, and why."""

    passed: bool
    why: str
    axes: tuple[tuple[bool, str], ...] = ()


@dataclass(frozen=True)
class Prediction(ABC):
    id: str
    question: str

    @abstractmethod
    def judge(self, text: str) -> Reply:
        """Mark a typed answer. Text that cannot be read raises a CourseError that says why."""


@dataclass(frozen=True)
class ShapePrediction(Prediction):
    sizes: Mapping[str, int]
    # Each axis, in order, and a few words on where it comes from. Pairs may repeat an axis.
    shape: Mapping[str, str] | Sequence[tuple[str, str]]
    why: str
    slips: Mapping[str, str] = field(default_factory=dict)  # a likely wrong shape, and its cause

    @property
    def origins(self) -> list[tuple[str, str]]:
        pairs = self.shape.items() if isinstance(self.shape, Mapping) else self.shape
        return [(axis.strip(), origin) for axis, origin in pairs]

    @property
    def axes(self) -> list[str]:
        return [axis for axis, _ in self.origins]

    @property
    def answer(self) -> str:
        return written(self.axes)

    @property
    def numbers(self) -> tuple[int, ...]:
        return measure(" ".join(self.axes), self.sizes)

    def _matches(self, typed: list[str], expected: list[str]) -> list[bool]:
        return [same_size(mine, right, self.sizes) for mine, right in zip(typed, expected)]

    def judge(self, text: str) -> Reply:
        typed, expected = parse_shape(text), parse_shape(self.answer)
        for axis in typed:
            evaluate(axis, self.sizes)
        marks = self._matches(typed, expected)
        lined_up = len(typed) == len(expected)
        remarks = []
        for index, (axis, origin) in enumerate(self.origins):
            size = self.numbers[index]
            right = axis if axis in ("None", str(size)) else f"{axis}={size}"
            correct = index < len(marks) and marks[index]
            mine = "nothing" if index >= len(typed) else written([typed[index]])[1:-2]
            contrast = "" if correct else f" You put {mine}."
            remarks.append((correct, f"Axis {index} is {right}: {origin}.{contrast}"))
        if lined_up and all(marks):
            return Reply(True, self.why, tuple(remarks))
        reasons = [f"The shape is {self.answer}."]
        if not lined_up:
            count = "1 axis" if len(expected) == 1 else f"{len(expected)} axes"
            reasons.append(f"It has {count}, and yours has {len(typed)}.")
        for slip, cause in self.slips.items():
            slipped = parse_shape(slip)
            if len(slipped) == len(typed) and all(self._matches(typed, slipped)):
                reasons.append(cause)
                break
        return Reply(False, " ".join([*reasons, self.why]), tuple(remarks))


@dataclass(frozen=True)
class NumberPrediction(Prediction):
    sizes: Mapping[str, int]
    answer: str
    why: str
    slips: Mapping[str, str] = field(default_factory=dict)

    @property
    def number(self) -> int:
        return evaluate(parse_number(self.answer), self.sizes)

    def judge(self, text: str) -> Reply:
        typed = parse_number(text)
        right = self.answer if self.answer.isdigit() else f"{self.answer} = {self.number}"
        if same_size(typed, parse_number(self.answer), self.sizes):
            return Reply(True, f"It is {right}. {self.why}")
        causes = [
            cause
            for slip, cause in self.slips.items()
            if same_size(typed, parse_number(slip), self.sizes)
        ]
        return Reply(False, " ".join([f"It is {right}.", *causes[:1], self.why]))


@dataclass(frozen=True)
class ChoicePrediction(Prediction):
    choices: Mapping[str, str]  # each choice, and what to tell someone who picks it wrongly
    answer: str
    why: str
    shows: str = ""  # what the answering cells print that proves the answer

    def _pick(self, text: str) -> str:
        """The choice that was meant: all of it, its letter, or words that only it holds."""
        typed = unicodedata.normalize("NFKC", text).strip(" .").casefold()
        whole = [choice for choice in self.choices if choice.strip(".").casefold() == typed]
        lettered = [c for letter, c in zip(ascii_lowercase, self.choices) if letter == typed]
        partial = [choice for choice in self.choices if typed and typed in choice.casefold()]
        for candidates in (whole, lettered, partial):
            if len(candidates) == 1:
                return candidates[0]
        raise CourseError(f"Pick one of these: {' / '.join(self.choices)}")

    def judge(self, text: str) -> Reply:
        picked = self._pick(text)
        if picked == self.answer:
            return Reply(True, self.why)
        parts = [f"The answer is “{self.answer}”.", self.choices[picked], self.why]
        return Reply(False, " ".join(filter(None, parts)))
