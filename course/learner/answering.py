"""check, hint and predict: look an id up, judge it, record it, show it."""

import io
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from course import workspace
from course.checking import Exercise
from course.checking.cases import Case
from course.checking.judging import Judge
from course.checking.prediction import ChoicePrediction, Prediction
from course.checking.running import seeded_inputs
from course.display.cards import Card
from course.display.shown import notebook_shell
from course.errors import CourseError, suggestion
from course.language import _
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
            _(
                "Pass check the function or class itself, with no quotes and without calling it: "
                "check(lstm_step)."
            )
        )
    if not studied_pack().key_files:
        return _without_key()
    exercise = _exercise(answer)
    verdict = Judge(exercise).judge(answer)
    message = verdict.message
    if verdict.raised_on and (diagnosis := _diagnosis(exercise, answer, verdict.raised_on)):
        message += f"\n\n{diagnosis}"
    title = {
        "passed": _("✓ `{id}` passed", id=exercise.id),
        "failed": _("✗ `{id}` is not right yet", id=exercise.id),
        "not attempted": _("`{id}` is not attempted", id=exercise.id),
    }[verdict.status]
    result = Result(title, verdict.status, message, verdict.mistake)
    if _strict and not result.passed:
        raise AssertionError(str(result))
    result.show()
    if verdict.status != "not attempted":
        _save(progress.record, "exercises", exercise.id, result.passed, result.mistake)
    return result


def hint(exercise: str | Callable[..., Any]) -> Card:
    """Show an exercise's next hint, below those already given."""
    if not studied_pack().key_files:
        return _without_key()
    found = _exercise(exercise)
    before = max(_hints_given[found.id], _saved("hints", found.id) or 0)
    _hints_given[found.id] = given = min(before + 1, len(found.hints))
    lines = [f"{number}. {_(text)}" for number, text in enumerate(found.hints[:given], 1)]
    if given < len(found.hints):
        lines.append(_("Run this again for the next hint."))
    title = _("Hint {n} of {total} for `{id}`", n=given, total=len(found.hints), id=found.id)
    shown = Card(title, "\n\n".join(lines), "direction")
    shown.show()
    _save(progress.record_hints, found.id, given)
    return shown


def predict(id: str, answer: object = None) -> Result | None:
    """Ask a chapter's question. In a notebook it brings its own form; elsewhere, pass `answer`."""
    pack = studied_pack()
    if not pack.key_files:
        return _without_key()
    prediction = pack.prediction(id) if isinstance(id, str) else None
    if prediction is None:
        unknown = _("There is no prediction {id}.", id=repr(id)) + suggestion(id, pack.predictions)
        advice = _('Use the id as the chapter gives it, such as "04-gates".')
        raise CourseError(f"{unknown} {advice}")
    if answer is not None:
        result = _commit(prediction, str(answer))
        result.show()
        return result
    # ipywidgets is slow to import, and an exercise sheet never needs it.
    from course.widgets.question import Question, wording

    earlier = _recalled(prediction)
    if shell := notebook_shell():
        form = Question(prediction, lambda text: _commit(prediction, text))
        if earlier:
            form.accept(earlier[0], earlier[1].html())
        shell.display_pub.publish(*form._repr_mimebundle_())
        return None
    lines = [wording(prediction), _('Answer with predict("{id}", "...").', id=id)]
    if earlier:
        text, result = earlier
        lines[1:] = [_("You answered: {text}", text=text) if text else "", str(result)]
    Card(_("Predict"), "\n\n".join(filter(None, lines))).show()
    return None


def _without_key() -> Result:
    """What a pack can say when it was handed out without its solutions folder."""
    advice = _("Try your answer on the worked case above, and hand the sheet in.")
    result = Result(_("Your instructor has the key for this"), "not attempted", advice)
    result.show()
    return result


def _marked(passed: bool, message: str) -> Result:
    title, status = (_("✓ Right"), "passed") if passed else (_("✗ Not quite"), "failed")
    return Result(title, status, message)


def _judged(prediction: Prediction, text: str) -> Result:
    reply = prediction.judge(text)
    marks = "\n".join(f"{'✓' if right else '✗'} {remark}" for right, remark in reply.axes)
    return _marked(reply.passed, f"{marks}\n\n{reply.why}".strip())


def _commit(prediction: Prediction, text: str) -> Result:
    result = _judged(prediction, text)
    if isinstance(prediction, ChoicePrediction):
        # Its letter is the same in every language.
        text = dict(zip(prediction.choices, ascii_lowercase))[prediction.pick(text)]
    _save(progress.record, "predictions", prediction.id, result.passed, None, text)
    return result


def _recalled(prediction: Any) -> tuple[str, Result] | None:
    """The first answer and its mark, if the learner has answered before."""
    entry, text = _saved("predictions", prediction.id), _saved("answers", prediction.id) or ""
    if entry is None:
        return None
    if isinstance(prediction, ChoicePrediction):
        text = dict(zip(ascii_lowercase, prediction.choices)).get(text, "")
    with suppress(CourseError):
        if (result := _judged(prediction, text)).passed == entry["passed"]:
            return text, result
    # The first release kept only the mark, and an update may have changed the question.
    known = _("You answered this earlier. The answer is: {answer}", answer=_(prediction.answer))
    return "", _marked(entry["passed"], f"{known}\n\n{_(prediction.why)}")


def _exercise(name_or_answer: object) -> Exercise:
    name = str(getattr(name_or_answer, "__name__", name_or_answer))
    pack = studied_pack()
    if (exercise := pack.exercise(name)) is None:
        unknown = _("There is no exercise called {name}.", name=repr(name))
        advice = _("An answer must keep the name that the exercise sheet gives it.")
        raise CourseError(f"{unknown}{suggestion(name, pack.exercises)} {advice}")
    return exercise


def _diagnosis(exercise: Exercise, answer: Callable[..., Any], case: Case) -> str:
    """What the shape doctor makes of the case on which the answer raised, if anything."""
    from course.shape_doctor.watcher import watch  # an answer that runs never pays for this import

    watching = watch()
    with (
        seeded_inputs(exercise.public, case) as (inputs, _draw),
        redirect_stdout(io.StringIO()),
        suppress(Exception, SystemExit),
        watching,
    ):
        exercise.observe(answer, inputs)
    if not watching.report.findings:
        return ""
    cause = watching.report.findings[0]
    lead = (
        _("The shape doctor (chapter 11) traces the error to `{line}`.", line=cause.line)
        if cause.line
        else _("The shape doctor (chapter 11) traces the error.")
    )
    return f"{lead} {cause.message} {cause.fix}"


def _saved(section: str, id: str) -> Any:
    """An entry of the progress file, or None. A fault in the file is reported on saving."""
    with suppress(progress.ProgressError):
        if not _strict and (folder := workspace.find()):
            return progress.read(folder).get(section, {}).get(id)
    return None


def _save(write: Callable[..., None], *entry: object) -> None:
    """Write to the progress file, or say once why that cannot be done."""
    if _strict:
        return
    try:
        if folder := workspace.find():
            return write(folder, *entry)
        cause = _("{path} is not in a workspace. `course start` makes one.", path=Path.cwd())
    except progress.ProgressError as error:
        cause = str(error)
    if cause not in _warnings_given:
        _warnings_given.add(cause)
        Card(_("Your progress is not being saved"), cause + " " + _("Checks still work.")).show()
