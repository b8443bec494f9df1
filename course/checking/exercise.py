"""An exercise is data: how to make a case, what the right answer does, and how people go wrong."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from course.checking.cases import Axes, Draw
from course.checking.prediction import Prediction


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that learners really write. One that behaves like it gets its explanation."""

    name: str
    answer: Callable[..., Any]
    explanation: str
    section: int  # of the exercise's chapter: where to read, or teach, it again


class Unmet(Exception):
    """The answer broke a rule of its exercise. The message is the feedback."""


def require(condition: object, feedback: str) -> None:
    """For an exercise's `observe`: fail the answer with this feedback unless `condition`."""
    if not condition:
        raise Unmet(feedback)


def call(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Pass the inputs by position, so that learners may name their parameters as they like."""
    return answer(*inputs.values())


@dataclass(frozen=True)
class Exercise:
    id: str
    chapter: int
    title: str
    kind: Literal["write", "predict", "repair"]  # a repair's first mistake is its starting code
    sizes: Axes
    inputs: Callable[[Draw], dict[str, Any]]
    oracle: Callable[..., Any]
    # Each result's name and, for a tensor, its axes. Several names label the items of a tuple,
    # and the keys of a dict label themselves.
    returns: Mapping[str, str | None]
    hints: Sequence[str]
    mistakes: Sequence[Mistake]
    # Uses an answer on one case. Replace it to build a class, take gradients or catch an error.
    observe: Callable[[Any, Mapping[str, Any]], Any] = call
    may_change: Sequence[str] = ()  # inputs that the answer is allowed to modify
    tolerance: float = 1e-4


@dataclass(frozen=True)
class Chapter:
    number: int
    topic: str
    title: str
    predictions: Sequence[Prediction] = field(repr=False)
    exercises: Sequence[Exercise] = field(repr=False)

    @property
    def notebook(self) -> str:
        return f"{self.number:02}_{self.topic}.ipynb"
