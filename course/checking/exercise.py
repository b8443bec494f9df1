"""An exercise is data: how to make a case, what the right answer does, and how people go wrong."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from course.checking.cases import Draw, Sizes
from course.checking.prediction import Prediction
from course.errors import CourseError
from course.language import _

_NEEDED: Any = object()  # `chapter` and `title` come first, yet a pack can fill those in


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that learners really write. One that behaves like it gets its explanation."""

    name: str
    answer: Callable[..., Any]
    explanation: str
    # Where its chapter teaches this: a cell's id, which the pack turns into the section's number.
    section: int | str


class Unmet(Exception):
    """The answer broke one of its exercise's rules, which `kind` names."""

    def __init__(self, kind: str = "", /, **facts: object) -> None:
        super().__init__(kind)
        self.kind, self.facts = kind, facts


def require(condition: object, feedback: str, **facts: object) -> None:
    """For `observe`: fail the answer unless `condition` holds. `feedback` names one of `rules`."""
    if not condition:
        raise Unmet(feedback, **facts)


def call(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Pass the inputs by position, so that learners may name their parameters as they like."""
    return answer(*inputs.values())


@dataclass(frozen=True)
class PublicHalf:
    """What it takes to watch an answer, and nothing that tells a right one from a wrong one."""

    sizes: Sizes
    inputs: Callable[[Draw], dict[str, Any]]
    observe: Callable[[Any, Mapping[str, Any]], Any]
    may_change: Sequence[str]
    gradients: Sequence[str]
    without_torch: bool


@dataclass(frozen=True)
class Exercise:
    id: str
    chapter: int = -1
    title: str = ""
    # A repair's first mistake is its starting code.
    kind: Literal["write", "predict", "repair"] = _NEEDED
    sizes: Sizes = _NEEDED
    inputs: Callable[[Draw], dict[str, Any]] = _NEEDED
    oracle: Callable[..., Any] = _NEEDED
    # Each result's name and, for a tensor, its axes. Several names label the items of a tuple,
    # and the keys of a dict label themselves.
    returns: Mapping[str, str | None] = _NEEDED
    hints: Sequence[str] = _NEEDED
    mistakes: Sequence[Mistake] = _NEEDED
    # Uses an answer on one case. Replace it to build a class, run a loop or catch an error.
    observe: Callable[[Any, Mapping[str, Any]], Any] = call
    may_change: Sequence[str] = ()  # inputs that the answer is allowed to modify
    tolerance: float = 1e-4
    core: bool = False
    rules: Mapping[str, str] = field(default_factory=dict)  # the feedback for each `require`
    gradients: Sequence[str] = ()  # inputs for which the result's gradient is compared too
    without_torch: bool = False
    python_numbers: bool = False  # a tensor of no axes will not do for a number
    seconds: float = 0  # the least CPU time that a grader must allow
    harmless: Mapping[str, str] = field(default_factory=dict)  # mutants that are right, and why

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is _NEEDED:
                raise CourseError(_("The exercise `{id}` needs `{name}`.", id=self.id, name=name))
        if self.kind not in ("write", "predict", "repair"):
            raise CourseError(_('`kind` must be "write", "predict" or "repair".'))
        if not isinstance(self.sizes, Sizes):
            raise CourseError(_('Make `sizes` with `axes`, as in `axes("B T F")`.'))
        if isinstance(self.hints, str) or not all(isinstance(m, Mistake) for m in self.mistakes):
            raise CourseError(_("`hints` is a list of texts, and `mistakes` a list of `Mistake`."))

    @property
    def public(self) -> PublicHalf:
        return PublicHalf(*(getattr(self, each.name) for each in fields(PublicHalf)))

    def mistake(self, name: str) -> Mistake:
        return next(mistake for mistake in self.mistakes if mistake.name == name)


@dataclass(frozen=True)
class Chapter:
    number: int
    topic: str
    title: str
    predictions: Sequence[Prediction] = field(repr=False)
    exercises: Sequence[Exercise] = field(repr=False)
    sections: Mapping[int, str] = field(default_factory=dict, repr=False)  # titles, by number

    @property
    def notebook(self) -> str:
        return f"{self.number:02}_{self.topic}.ipynb"
