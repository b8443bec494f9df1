"""What must hold for any pack's exercises and predictions. Each fault comes with its line."""

import ast
import contextlib
import doctest
import io
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from course.checking import ChoicePrediction, Exercise, NumberPrediction, ShapePrediction
from course.checking.judging import Judge
from course.checking.prediction import Prediction
from course.checking.symbols import measure
from course.errors import CourseError
from course.language import _
from course.packs import cells, keys, public
from course.packs.pack import Pack
from course.packs.presenting import ANSWER, ASKS

WORKED_CASE = re.compile(r"(?ms)^```pycon\n(.*?)^```")


def code_of(pack: Pack, folder: str, number: int) -> list[ast.stmt]:
    """A sheet's or a solution's statements, without the calls that check and show things."""
    name = f"{folder}/{pack.notebook(number)}"
    sources = [cell.source for cell in pack.cells(folder, number) if cell.is_code]
    parsed = (statement for source in sources for statement in cells.parse(source, name))
    return [statement for statement in parsed if not isinstance(statement, ast.Expr)]


def definitions(pack: Pack, folder: str, number: int) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "__main__"}
    path = pack.folder / folder / pack.notebook(number)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(ast.Module(code_of(pack, folder, number), []), path.name, "exec"), names)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        raise CourseError(_("{path} does not run: {reason}", path=path, reason=reason)) from None
    return names


def _answer_faults(judge: Judge, stub: Any, solution: Any) -> Iterator[str]:
    exercise, verdict = judge.exercise, judge.judge(stub)
    if exercise.kind != "repair" and verdict.status != "not attempted":
        yield _("The sheet must not hold the answer. Put it between solution markers.")
    starting = [mistake.name for mistake in exercise.mistakes[:1]]
    if exercise.kind == "repair" and [verdict.mistake] != starting:
        yield _("The code to be repaired must behave like the first mistake.")
    if not (verdict := judge.judge(solution)).passed:
        yield _("The solution does not pass. {feedback}", feedback=verdict.message)
    for mistake in exercise.mistakes:
        verdict = judge.judge_mistake(mistake)
        if verdict.passed:
            yield _("The mistake `{name}` passes every case.", name=mistake.name)
        elif verdict.mistake != mistake.name:
            other = verdict.mistake
            yield _("The mistake `{name}` is taken for `{other}`.", name=mistake.name, other=other)


def _axis_faults(judge: Judge) -> Iterator[str]:
    result, returns = judge.expected[0].value or {}, judge.exercise.returns
    if result["type"] == "dict":
        parts = result["items"]
    else:
        parts = dict(zip(returns, result.get("items", []) if len(returns) > 1 else [result]))
    for name, axes in returns.items():
        shape = parts.get(name, {}).get("shape", [-1])
        if axes is not None and tuple(shape) != measure(axes, judge.cases[0].sizes):
            yield _("The oracle's `{name}` does not have the axes `{axes}`.", name=name, axes=axes)


def _worked_case_faults(text: str, names: Mapping[str, Any]) -> Iterator[str]:
    examples = "\n".join(WORKED_CASE.findall(text))
    test = doctest.DocTestParser().get_doctest(examples, dict(names), "", "", 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    report = io.StringIO()
    if runner.run(test, out=report.write).failed:
        failure = report.getvalue().partition("Failed example:")[2][:1000].rstrip()
        yield _("The worked case in its statement is wrong:") + failure


def _faults(
    pack: Pack,
    exercise: Exercise,
    statement: cells.Statement,
    sheet: Mapping[str, Any],
    solution: Mapping[str, Any],
    seeds: int,
) -> Iterator[str]:
    id, chapter = exercise.id, pack.chapter(exercise.chapter)
    if id not in sheet or id not in solution:
        yield _("The sheet and the solution must both define it.")
        return
    if (statement.level == "core") != exercise.core:
        yield _("Its heading must end in `(core)` exactly when its key has `core=True`.")
    if not exercise.hints:
        yield _("It needs a hint.")
    for mistake in exercise.mistakes:
        if mistake.section not in chapter.sections:
            yield _(
                "The mistake `{name}` points to {section}, which is not in a numbered section "
                "of the chapter.",
                name=mistake.name,
                section=repr(mistake.section),
            )
    for other in public.given_away(pack, chapter, exercise):
        yield _(
            "Graded code can read `inputs` and `observe`, so these must not use the oracle or a "
            "mistake of `{other}`.",
            other=other,
        )
    for seed in range(1 if exercise.seconds else seeds):  # one that trains is too slow for more
        judge = Judge(exercise, seed)
        yield from _answer_faults(judge, sheet[id], solution[id])
    yield from _axis_faults(judge)
    for answer in (exercise.oracle, solution[id]):
        yield from _worked_case_faults(statement.text, {**solution, id: answer})


def exercise_faults(pack: Pack, number: int, seeds: int = 1) -> Iterator[str]:
    """The stub fails, the solution passes, and each mistake is recognised as itself."""
    exercises, path = pack.chapter(number).exercises, pack.key_files[number]
    statements = cells.statements(pack.cells("solutions", number))
    if list(statements) != (ids := [exercise.id for exercise in exercises]):
        message = _(
            "EXERCISES holds {ids}, but the solution calls `check` on {checked}. They must be the "
            "same, in the same order.",
            ids=ids,
            checked=list(statements),
        )
        yield keys.fault(path, "EXERCISES", message)
        return
    sheet, solution = (definitions(pack, folder, number) for folder in ("exercises", "solutions"))
    for exercise in exercises:
        faults = _faults(pack, exercise, statements[exercise.id], sheet, solution, seeds)
        try:
            for fault in dict.fromkeys(faults):
                yield keys.fault(path, exercise.id, f"`{exercise.id}`: {fault}")
        except CourseError as error:
            yield keys.fault(path, exercise.id, str(error))
        except Exception as error:
            yield keys.located(error, path)


def _is_shown(prediction: Prediction, printed: str) -> bool:
    if isinstance(prediction, ShapePrediction):
        sizes = ", ".join("None" if size < 0 else str(size) for size in prediction.numbers)
        return bool(re.search(rf"[(\[]{sizes},?[)\]]", re.sub(r"[\w*+-]+=", "", printed)))
    if isinstance(prediction, NumberPrediction):
        return bool(re.search(rf"\b({prediction.number}|{prediction.number:,})\b", printed))
    return isinstance(prediction, ChoicePrediction) and "" != prediction.shows in printed


def _prediction_faults(prediction: Any, printed: str) -> Iterator[str]:
    if not _is_shown(prediction, printed):
        yield _(
            "The cells after it that are tagged `answer` must print its answer. For a choice, "
            "`shows` says what they print."
        )
    wrong = prediction.choices if isinstance(prediction, ChoicePrediction) else prediction.slips
    for text in dict.fromkeys([prediction.answer, *wrong]):
        reply = prediction.judge(text)
        if reply.passed != (text == prediction.answer):
            yield _("`{text}` gets the wrong mark.", text=text)
        elif not reply.passed and not "" != wrong[text] in reply.why:
            yield _("`{text}` does not get an explanation of its own.", text=text)


def prediction_faults(pack: Pack, number: int) -> Iterator[str]:
    """Each prediction is asked, marks its own answers rightly, and agrees with its cells."""
    predictions, path = pack.chapter(number).predictions, pack.key_files[number]
    lesson, printed = pack.cells("notebooks", number), {}
    for index, cell in enumerate(lesson):
        if cell.is_code and (asked := ASKS.search(cell.source)):
            answering = takewhile(lambda each: ANSWER in each.tags, lesson[index + 1 :])
            printed[asked[1]] = "\n".join(each.printed for each in answering)
    for prediction in predictions:
        try:
            faults = list(_prediction_faults(prediction, printed.get(prediction.id, "")))
        except CourseError as error:
            faults = [str(error)]
        if prediction.id not in printed:
            faults = [_("The chapter never asks it.")]
        for fault in faults:
            yield keys.fault(path, prediction.id, f"`{prediction.id}`: {fault}")
