"""Questions that a learner commits to before a cell answers them."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase

from course.checking.reading import read_number, read_shape
from course.checking.symbols import compact, evaluate, measure, same_size, written
from course.errors import CourseError
from course.language import _, plural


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
        return [axis for axis, _origin in self.origins]

    @property
    def answer(self) -> str:
        return written(self.axes)

    @property
    def numbers(self) -> tuple[int, ...]:
        return measure(" ".join(self.axes), self.sizes)

    def _is(self, typed: list[str], shape: str) -> bool:
        axes = read_shape(shape, self.sizes)
        pairs = zip(typed, axes)
        return len(typed) == len(axes) and all(same_size(*pair, self.sizes) for pair in pairs)

    def _remarks(self, typed: list[str]) -> Iterator[tuple[bool, str]]:
        for index, ((axis, origin), size) in enumerate(zip(self.origins, self.numbers)):
            right = axis if axis in ("None", str(size)) else f"{axis}={size}"
            remark = _("Axis {n} is {size}: {origin}.", n=index, size=right, origin=_(origin))
            if index >= len(typed):
                yield False, remark + " " + _("You put nothing.")
            elif same_size(typed[index], read_number(axis, self.sizes), self.sizes):
                yield True, remark
            else:
                yield False, remark + " " + _("You put {size}.", size=compact(typed[index]))

    def judge(self, text: str) -> Reply:
        typed = read_shape(text, self.sizes, () if text in self.slips else self.numbers)
        remarks = tuple(self._remarks(typed))
        if self._is(typed, self.answer):
            return Reply(True, _(self.why), remarks)
        reasons = [_("The shape is {shape}.", shape=self.answer)]
        if len(typed) != len(self.axes):
            reasons.append(
                plural(
                    "It has {n} axis, and yours has {typed}.",
                    "It has {n} axes, and yours has {typed}.",
                    len(self.axes),
                    typed=len(typed),
                )
            )
        causes = [_(cause) for shape, cause in self.slips.items() if self._is(typed, shape)]
        return Reply(False, " ".join([*reasons, *causes[:1], _(self.why)]), remarks)


@dataclass(frozen=True)
class NumberPrediction(Prediction):
    sizes: Mapping[str, int]
    answer: str
    why: str
    slips: Mapping[str, str] = field(default_factory=dict)

    @property
    def number(self) -> int:
        return evaluate(read_number(self.answer, self.sizes), self.sizes)

    def judge(self, text: str) -> Reply:
        typed = read_number(text, self.sizes)

        def matches(number: str) -> bool:
            return same_size(typed, read_number(number, self.sizes), self.sizes)

        right = dict.fromkeys([self.answer, str(self.number)])
        verdict, passed = _("It is {number}.", number=" = ".join(right)), matches(self.answer)
        causes = [_(cause) for wrong, cause in self.slips.items() if not passed and matches(wrong)]
        return Reply(passed, " ".join([verdict, *causes[:1], _(self.why)]))


@dataclass(frozen=True)
class ChoicePrediction(Prediction):
    choices: Mapping[str, str]  # each choice, and what to tell someone who picks it wrongly
    answer: str
    why: str
    shows: str = ""  # what the answering cells print that proves the answer

    def pick(self, text: str) -> str:
        """The choice that was meant: all of it, its letter, or words that only it holds."""
        typed = _plain(text)
        whole = [c for c in self.choices if typed in (_plain(c), _plain(_(c)))]
        lettered = [c for a, c in zip(ascii_lowercase, self.choices) if a == typed.strip("()")]
        partial = [choice for choice in self.choices if typed and typed in _plain(_(choice))]
        for candidates in ([c for c in self.choices if c == text], whole, lettered, partial):
            if len(candidates) == 1:
                return candidates[0]
        choices = " / ".join(map(_, self.choices))
        raise CourseError(_("Pick one of these: {choices}", choices=choices))

    def judge(self, text: str) -> Reply:
        picked = self.pick(text)
        if picked == self.answer:
            return Reply(True, _(self.why))
        reasons = [_(reason) for reason in (self.choices[picked], self.why) if reason]
        verdict = _("The answer is “{choice}”.", choice=_(self.answer))
        return Reply(False, " ".join([verdict, *reasons]))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(" .。").casefold()
