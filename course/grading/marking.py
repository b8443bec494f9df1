"""In the parent: turn what a notebook's answers did into marks."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256

import torch

from course.catalog import CHAPTERS, EXERCISES
from course.checking.judging import Judge, Status
from course.grading.link import Message
from course.grading.notebooks import Notebook, defined_in
from course.grading.received import observations
from course.grading.runner import Job, Runner
from course.grading.sandbox import PACKAGE
from course.grading.sheets import sheet

LONGEST_MESSAGE = 4_000
MOST_CELL_ERRORS = 20
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")

# Judging seeds torch and redirects printing, and both are shared by all threads.
_judging = threading.Lock()


@dataclass(frozen=True)
class Mark:
    status: Status
    message: str
    mistake: str | None = None

    @property
    def merit(self) -> tuple[int, bool]:
        """Where a learner has several notebooks, the mark with most merit counts."""
        return ("not attempted", "failed", "passed").index(self.status), bool(self.mistake)


@dataclass(frozen=True)
class Result:
    """One notebook's marks, and what went wrong in its cells."""

    marks: dict[str, Mark]
    cell_errors: list[str]


def imports_for(exercises: Sequence[str]) -> list[str]:
    chapters = sorted({EXERCISES[id].chapter for id in exercises})
    return list(dict.fromkeys(line for chapter in chapters for line in sheet(chapter).imports))


@cache
def _marking_scheme() -> str:
    """Changes whenever the package or a sheet does, since then a mark might."""
    code = [sha256(path.read_bytes()).hexdigest() for path in sorted(PACKAGE.rglob("*.py"))]
    return json.dumps([code, [vars(sheet(number)) for number in CHAPTERS], torch.__version__])


def result_key(notebook: Notebook, exercises: Sequence[str], runner: Runner) -> str:
    """A digest of everything on which the notebook's result depends."""
    setting = [_marking_scheme(), vars(runner.limits), bool(runner.wrapper)]
    return sha256(json.dumps([setting, exercises, notebook.cells]).encode()).hexdigest()


def mark_notebook(notebook: Notebook, exercises: Sequence[str], runner: Runner) -> Result:
    job = Job(notebook.cells, imports_for(exercises), list(exercises))
    marks = {}
    for message in runner.answers(job):
        if mark := _mark(message, job):
            marks[message["answer"]] = mark
    errors = sorted(job.cell_errors.items())[:MOST_CELL_ERRORS]
    return Result(marks, [f"Cell {number}: {error}" for number, error in errors])


@cache
def _judge(id: str) -> Judge:
    return Judge(EXERCISES[id])


def _mark(message: Message, job: Job) -> Mark | None:
    """None where the notebook holds no answer of the learner's."""
    exercise = EXERCISES[message["answer"]]
    if "stopped" in message:
        return Mark("failed", str(message["stopped"])[:LONGEST_MESSAGE])
    if "too_large" in message:
        return Mark("failed", "Your answer's result is far too large to be the right one.")
    given_by = [n for n in CHAPTERS if _is_given(message, n)]
    if "missing" in message or (given_by and exercise.chapter not in given_by):
        return _broken_definition(exercise.id, job)
    judge = _judge(exercise.id)
    with _judging:
        cases = len(judge.expected)
        try:
            verdict = judge.verdict(observations(message.get("seen"), cases))
        except (ValueError, TypeError, OverflowError):
            return Mark("failed", "What your answer returned could not be read as numbers.")
    if given_by and not verdict.passed:
        # The learner's own version may stand in a later cell that does not parse.
        if broken := _broken_definition(exercise.id, job, _SYNTAX_ERRORS):
            return broken
        if exercise.kind == "repair" and verdict.mistake == exercise.mistakes[0].name:
            return Mark("not attempted", "The code to be repaired is as it was handed out.")
    return Mark(verdict.status, verdict.message[:LONGEST_MESSAGE], verdict.mistake)


def _is_given(message: Message, chapter: int) -> bool:
    """Whether the definition is, letter for letter, one that this chapter's sheet comes with."""
    given = sheet(chapter).definitions.get(message["answer"])
    return given is not None and given == message.get("digest")


def _broken_definition(id: str, job: Job, kinds: str | tuple[str, ...] = "") -> Mark | None:
    for number, error in sorted(job.cell_errors.items(), reverse=True):
        if error.startswith(kinds) and id in defined_in(job.cells[number - 1]):
            return Mark("failed", f"Cell {number}, with your answer, did not run.\n\n    {error}")
    return None
