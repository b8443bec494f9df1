"""An exam task has parameters, and a secret seed picks their values for each learner."""

import hmac
import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

from course.checking import Draw, Exercise
from course.checking.cases import Sizes
from course.language import _

EXAM_CHAPTER = 1  # an exam's pack has this one chapter


@dataclass(frozen=True)
class ExamTask:
    """`inputs` and `oracle` take the chosen values first, as attributes of one object."""

    id: str
    chapter: int  # the last that a learner must have been taught
    title: str
    choices: Mapping[str, Sequence[Any]]
    statement: str  # with a placeholder for each parameter
    solution: str  # the body of a right answer, likewise
    sizes: Sizes
    inputs: Callable[[Any, Draw], dict[str, Any]]
    oracle: Callable[..., Any]

    @property
    def signature(self) -> str:
        return f"def {self.id}({', '.join(list(inspect.signature(self.oracle).parameters)[1:])}):"


@dataclass(frozen=True)
class Variant:
    """A task with its parameters chosen."""

    task: ExamTask
    chosen: Mapping[str, Any]

    @property
    def statement(self) -> str:
        return _(self.task.statement, **self.chosen)

    @property
    def solution(self) -> str:
        return textwrap.dedent(self.task.solution).strip().format(**self.chosen)

    def exercise(self) -> Exercise:
        task, chosen = self.task, SimpleNamespace(**self.chosen)
        return Exercise(
            task.id,
            EXAM_CHAPTER,
            task.title,
            "write",
            task.sizes,
            partial(task.inputs, chosen),
            partial(task.oracle, chosen),
            returns={},
            hints=[_("An exam gives no hints.")],
            mistakes=[],
        )


def drawn(seed: str, *names: str) -> int:
    """A large number that only the seed's holder can foresee, the same on every Python."""
    return int.from_bytes(hmac.digest(seed.encode(), "\n".join(names).encode(), "sha256"))


@dataclass
class Exam:
    """Every paper has the same tasks, so that all are equally hard, each with its own values."""

    seed: str
    tasks: Sequence[ExamTask]
    _exercises: dict[str, Exercise] = field(default_factory=dict)

    def questions(self, learner: str) -> list[Variant]:
        def choose(task: ExamTask, name: str) -> Any:
            options = task.choices[name]
            return options[drawn(self.seed, learner, task.id, name) % len(options)]

        return [Variant(t, {name: choose(t, name) for name in t.choices}) for t in self.tasks]

    def paper(self, learner: str) -> list[Exercise]:
        # Learners with the same values share an exercise, and so a judge.
        return [
            self._exercises.setdefault(f"{each.task.id} {each.chosen}", each.exercise())
            for each in self.questions(learner)
        ]
