"""check, hint and predict: look an id up, judge it, record it, show it."""

import io
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

from course import workspace
from course.checking import Exercise
from course.checking.cases import Case
from course.checking.judging import Judge
from course.checking.prediction import Prediction
from course.checking.running import seeded_inputs
from course.display.cards import Card
from course.display.shown import notebook_shell
from course.errors import CourseError, suggestion
from course.learner.studied import studied_pack
from course.workspace import progress

_strict = False
_hints_given: Counter[str] = Counter()
_warnings_given: set[str] = set()


class Result(Card):
    """What `check` or `predict` found: `.passed`, `.mistake` (a name or None) and `.message`."""

    def __init__(self, title: str, status: str, message: str, mistake: str | None = None) -> None:
        tone = {"passed": "good", "failed": "bad", "not attempted": "muted"}[status]
        super().__init__(title, message, tone)
        self.status, self.passed = status, status == "passed"
        self.mistake, self.message = mistake, message

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Result {self.status}, mistake={self.mistake!r}>"


def strict_checks() -> None:
    """From now on `check` raises unless the answer passes, and nothing is recorded."""
    global _strict
    _strict = True


def check(answer: Callable[..., Any]) -> Result:
    """Try a function or class on the exercise that has its name, and show what was found."""
    if not callable(answer):
        raise CourseError(
            "Pass check the function or class itself, with no quotes and without calling it: "
            "check(lstm_step)."
        )
    exercise = _exercise(answer)
    verdict = Judge(exercise).judge(answer)
    message = verdict.message
    if verdict.raised_on and (diagnosis := _diagnosis(exercise, answer, verdict.raised_on)):
        message += f"\n\n{diagnosis}"
    title = {
        "passed": f"✓ `{exercise.id}` passed",
        "failed": f"✗ `{exercise.id}` is not right yet",
        "not attempted": f"`{exercise.id}` is not attempted",
    }[verdict.status]
    result = Result(title, verdict.status, message, verdict.mistake)
    if _strict and not result.passed:
        raise AssertionError(str(result))
    result.show()
    if verdict.status != "not attempted":
        _record("exercises", exercise.id, result)
    return result


def hint(exercise: str | Callable[..., Any]) -> Card:
    """Show an exercise's next hint, below those already given."""
    found = _exercise(exercise)
    _hints_given[found.id] = given = min(_hints_given[found.id] + 1, len(found.hints))
    lines = [f"{number}. {text}" for number, text in enumerate(found.hints[:given], 1)]
    if given < len(found.hints):
        lines.append("Run this again for the next hint.")
    title = f"Hint {given} of {len(found.hints)} for `{found.id}`"
    shown = Card(title, "\n\n".join(lines), "direction")
    shown.show()
    return shown


def predict(id: str, answer: object = None) -> Result | None:
    """Ask a chapter's question. In a notebook it brings its own form; elsewhere, pass `answer`."""
    pack = studied_pack()
    prediction = pack.prediction(id) if isinstance(id, str) else None
    if prediction is None:
        raise CourseError(
            f"There is no prediction {id!r}.{suggestion(id, pack.predictions)} "
            'Use the id as the chapter gives it, such as "04-gates".'
        )
    if answer is not None:
        result = _commit(prediction, str(answer))
        result.show()
        return result
    # ipywidgets is slow to import, and an exercise sheet never needs it.
    from course.widgets.question import Question, wording

    if shell := notebook_shell():
        form = Question(prediction, lambda text: _commit(prediction, text))
        shell.display_pub.publish(*form._repr_mimebundle_())
    else:
        Card("Predict", f'{wording(prediction)}\n\nAnswer with predict("{id}", "...").').show()
    return None


def _commit(prediction: Prediction, text: str) -> Result:
    reply = prediction.judge(text)
    marks = "\n".join(f"{'✓' if right else '✗'} {remark}" for right, remark in reply.axes)
    title, status = ("✓ Right", "passed") if reply.passed else ("✗ Not quite", "failed")
    result = Result(title, status, f"{marks}\n\n{reply.why}".strip())
    _record("predictions", prediction.id, result)
    return result


def _exercise(name_or_answer: object) -> Exercise:
    name = str(getattr(name_or_answer, "__name__", name_or_answer))
    pack = studied_pack()
    if (exercise := pack.exercise(name)) is None:
        raise CourseError(
            f"There is no exercise called {name!r}.{suggestion(name, pack.exercises)} "
            "An answer must keep the name that the exercise sheet gives it."
        )
    return exercise


def _diagnosis(exercise: Exercise, answer: Callable[..., Any], case: Case) -> str:
    """What the shape doctor makes of the case on which the answer raised, if anything."""
    from course.shape_doctor.watcher import watch  # an answer that runs never pays for this import

    watching = watch()
    with (
        seeded_inputs(exercise.public, case) as (inputs, _),
        redirect_stdout(io.StringIO()),
        suppress(Exception, SystemExit),
        watching,
    ):
        exercise.observe(answer, inputs)
    if not watching.report.findings:
        return ""
    cause = watching.report.findings[0]
    where = f" to `{cause.line}`" if cause.line else ""
    return f"The shape doctor (chapter 11) traces the error{where}. {cause.message} {cause.fix}"


def _record(section: str, id: str, result: Result) -> None:
    folder = None if _strict else workspace.find()
    if folder is None:
        return
    try:
        progress.record(folder, section, id, result.passed, result.mistake)
    except progress.ProgressError as error:
        if str(error) not in _warnings_given:
            _warnings_given.add(str(error))
            Card("Your progress is not being saved", f"{error} Checks still work.").show()
