"""One judge for the learner, the tests and the instructor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from textwrap import indent
from typing import Any, Literal

from course.checking.cases import Case, plan_cases
from course.checking.comparing import Comparison
from course.checking.exercise import Exercise, Mistake, Unmet
from course.checking.running import Observation, describe_inputs, observe

Status = Literal["passed", "failed", "not attempted"]


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    mistake: str | None = None
    raised_on: Case | None = None  # the case shown, when the answer raised on it

    @property
    def passed(self) -> bool:
        return self.status == "passed"


class Judge:
    """An exercise's cases under one seed. `watch` runs an answer; `verdict` only reads numbers.

    A grader calls the two in different processes, and keeps one judge for a whole class.
    """

    def __init__(self, exercise: Exercise, seed: int = 0) -> None:
        self.exercise = exercise
        self.cases = plan_cases(exercise.sizes, seed)
        self._mistakes_seen: dict[tuple[str, int], Observation] = {}

    def watch(self, answer: Callable[..., Any]) -> list[Observation]:
        return [observe(self.exercise, answer, case) for case in self.cases]

    def judge(self, answer: Callable[..., Any]) -> Verdict:
        return self.verdict(self.watch(answer))

    @cached_property
    def expected(self) -> list[Observation]:
        seen = self.watch(self.exercise.oracle)
        for observation in seen:
            if observation.error:
                reason = f"{observation.error}: {observation.error_text}"
                raise RuntimeError(f"The reference answer to {self.exercise.id} raised {reason}")
        return seen

    def verdict(self, seen: Sequence[Observation]) -> Verdict:
        # torch raises NotImplementedError too, but always with a message.
        if all(o.error == "NotImplementedError" and not o.error_text for o in seen):
            return Verdict("not attempted", "Replace `raise NotImplementedError` with your code.")
        problems = [self._problem(i, seen[i], right) for i, right in enumerate(self.expected)]
        failing = [index for index, problem in enumerate(problems) if problem]
        if not failing:
            return Verdict("passed", f"Right on all {len(self.cases)} cases.")
        shown = min(failing, key=self._order_of_showing)
        case, mistake = self.cases[shown], self._recognise(seen, shown)
        parts = [problems[shown]]
        if case.edge:
            parts.insert(0, f"Your answer works on ordinary sizes, but not when {case.edge}.")
        if mistake:
            parts.append(f"{mistake.explanation} (See section {mistake.section} of the chapter.)")
        parts.append(f"The case: {describe_inputs(self.exercise, case)}.")
        if seen[shown].printed.strip():
            parts += [
                "On this case your code printed:",
                indent(seen[shown].printed.rstrip(), "    "),
            ]
        raised_on = case if seen[shown].error not in ("", Unmet.__name__) else None
        return Verdict("failed", "\n\n".join(parts), mistake.name if mistake else None, raised_on)

    def _order_of_showing(self, index: int) -> tuple[bool, int]:
        case = self.cases[index]
        return bool(case.edge), sum(case.sizes.values())

    def _difference(self, index: int, mine: Observation, other: Observation) -> str:
        assert mine.value is not None and other.value is not None
        setting = Comparison(
            self.exercise.returns, self.cases[index].sizes, self.exercise.tolerance
        )
        return setting.difference(mine.value, other.value)

    def _problem(self, index: int, mine: Observation, right: Observation) -> str:
        if mine.error == Unmet.__name__:
            return mine.error_text or "Your answer broke a rule of the exercise."
        if mine.error:
            where = f" at `{mine.error_line}`" if mine.error_line else ""
            text = indent(mine.error_text.strip() or "(no message)", "    ", lambda _: True)
            return f"Your code raised {mine.error}{where}:\n\n{text}"
        difference = self._difference(index, mine, right)
        if mine.changed and not difference:
            return (
                f"The result is right, but your code changed its input `{mine.changed[0]}`, which "
                "the caller may still need. Look for `+=`, `*=`, an assignment into it, or a "
                "method whose name ends in an underscore."
            )
        return difference

    def _behaves_like(self, mistake: Mistake, index: int, mine: Observation) -> bool:
        key = mistake.name, index
        if key not in self._mistakes_seen:
            self._mistakes_seen[key] = observe(self.exercise, mistake.answer, self.cases[index])
        theirs = self._mistakes_seen[key]
        if mine.error or theirs.error:
            return (mine.error, mine.error_text) == (theirs.error, theirs.error_text)
        return mine.changed == theirs.changed and not self._difference(index, mine, theirs)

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
