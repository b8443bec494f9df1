"""One judge for the learner, the author and the instructor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from course.checking import feedback
from course.checking.cases import Case, plan_cases
from course.checking.comparing import Comparison
from course.checking.exercise import Exercise, Mistake, Unmet
from course.checking.marks import Mark, Problem
from course.checking.running import Observation, observe, observe_all
from course.errors import CourseError
from course.language import _


@dataclass(frozen=True)
class Verdict(Mark):
    """A mark that still has its judge, and so can be put into words."""

    judge: "Judge" = field(kw_only=True, repr=False)

    @property
    def message(self) -> str:
        return feedback.describe(self, self.judge.exercise, self.judge.cases)

    @property
    def raised_on(self) -> Case | None:
        """The case shown, when the answer raised an error on it."""
        raised = self.problem and self.problem.kind.startswith("raised")
        return self.judge.cases[self.case] if raised and self.case is not None else None


class Judge:
    """An exercise's cases under one seed. `watch` runs an answer; `mark` only reads numbers.

    A grader has answers watched in another process, and keeps one judge for a whole class.
    """

    def __init__(self, exercise: Exercise, seed: int = 0) -> None:
        self.exercise, self._public = exercise, exercise.public
        self.cases = plan_cases(exercise.sizes, seed)
        self._mistakes_seen: dict[tuple[str, int], Observation] = {}

    def watch(self, answer: Callable[..., Any]) -> list[Observation]:
        return observe_all(self._public, answer, self.cases)

    def judge(self, answer: Callable[..., Any]) -> Verdict:
        return self.verdict(self.watch(answer))

    def verdict(self, seen: Sequence[Observation]) -> Verdict:
        return Verdict(**vars(self.mark(seen)), judge=self)

    def judge_mistake(self, mistake: Mistake) -> Verdict:
        """Judge one of the exercise's own mistakes, which then need not run a second time."""
        return self.verdict([self._seen_of(mistake, index) for index in range(len(self.cases))])

    def accepts(self, answer: Callable[..., Any]) -> bool:
        """Whether the answer passes. Quicker than `judge`, since it stops at the first failure."""
        seen = (observe(self._public, answer, case) for case in self.cases)
        return not any(self._problem(index, mine) for index, mine in enumerate(seen))

    @cached_property
    def expected(self) -> list[Observation]:
        seen = self.watch(self.exercise.oracle)
        if failed := next((observation for observation in seen if observation.error), None):
            error = f"{failed.error}: {failed.error_text}"
            raise CourseError(
                _("The oracle of `{id}` raised {error}", id=self.exercise.id, error=error)
            )
        return seen

    def mark(self, seen: Sequence[Observation]) -> Mark:
        # torch raises NotImplementedError too, but always with a message.
        if all(o.error == "NotImplementedError" and not o.error_text for o in seen):
            return Mark("not attempted", Problem("stub"))
        for shown in sorted(range(len(self.cases)), key=self._order_of_showing):
            if problem := self._problem(shown, seen[shown]):
                # Right values from PyTorch would match any mistake that fails only at an edge.
                mistake = None if problem.kind == "used-torch" else self._recognise(seen, shown)
                name = mistake.name if mistake else None
                return Mark("failed", problem, name, shown, seen[shown].printed)
        return Mark("passed")

    def _order_of_showing(self, index: int) -> tuple[bool, bool, int]:
        case = self.cases[index]
        return bool(case.edge), bool(case.values), sum(case.sizes.values())

    def _difference(self, index: int, mine: Observation, other: Observation) -> Problem | None:
        assert mine.value is not None and other.value is not None
        comparison = Comparison(self.exercise, self.cases[index])
        in_value = comparison.difference(mine.value, other.value)
        return in_value or comparison.gradient(mine.gradients, other.gradients)

    def _problem(self, index: int, mine: Observation) -> Problem | None:
        if mine.error == Unmet.__name__:
            return Problem("rule", {"rule": mine.error_kind, "facts": mine.facts})
        if mine.error:
            facts = {"error": mine.error, "line": mine.error_line, "text": mine.error_text.strip()}
            return Problem("raised-at" if mine.error_line else "raised", facts)
        if difference := self._difference(index, mine, self.expected[index]):
            return difference
        if mine.changed:
            return Problem("changed", {"name": mine.changed[0]})
        return Problem("used-torch") if mine.used_torch else None

    def _seen_of(self, mistake: Mistake, index: int) -> Observation:
        key = mistake.name, index
        if key not in self._mistakes_seen:
            self._mistakes_seen[key] = observe(self._public, mistake.answer, self.cases[index])
        return self._mistakes_seen[key]

    def _behaves_like(self, mistake: Mistake, index: int, mine: Observation) -> bool:
        theirs = self._seen_of(mistake, index)
        if mine.error or theirs.error:
            # Our own errors have a kind. A framework's have only their text.
            errors = {(o.error, o.error_kind or o.error_text) for o in (mine, theirs)}
            return len(errors) == 1
        same_effects = (
            mine.changed == theirs.changed and mine.gradients.keys() == theirs.gradients.keys()
        )
        return same_effects and not self._difference(index, mine, theirs)

    def _recognise(self, seen: Sequence[Observation], shown: int) -> Mistake | None:
        """The closest mistake that matches on the case shown and on all the ordinary ones."""
        evidence = [shown, *(index for index, case in enumerate(self.cases) if not case.edge)]
        alike = [
            mistake
            for mistake in self.exercise.mistakes
            if all(self._behaves_like(mistake, index, seen[index]) for index in evidence)
        ]
        if len(alike) < 2:
            return alike[0] if alike else None
        return max(
            alike, key=lambda m: sum(self._behaves_like(m, *pair) for pair in enumerate(seen))
        )
