"""In the parent: turn what a notebook's answers did into marks, and marks into words."""

import base64
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import torch

from course.checking import Exercise, feedback
from course.checking.judging import Judge
from course.checking.marks import Mark, Problem
from course.grading.link import Message
from course.grading.notebooks import Notebook, defined_in
from course.grading.received import observations
from course.grading.runner import TIMEOUTS, Job, Runner, Stop
from course.grading.sandbox import PACKAGE
from course.grading.sheets import Sheets
from course.language import _, current, later
from course.packs import public

MOST_CELL_ERRORS = 20
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_PROBLEMS = {
    "cpu": later("It was stopped after {limit:g} s of CPU time, on two tries."),
    "clock": later("It was stopped after {limit:g} s on the clock, on two tries."),
    "memory": later("It needed more than {limit} MB of memory."),
    "crash": later("It crashed Python or made it exit."),
    "not-reached": later("The notebook hung or crashed too often for this answer to be tried."),
    "far-too-large": later("Your answer's result is far too large to be the right one."),
    "not-numbers": later("What your answer returned could not be read as numbers."),
    "untouched": later("The code to be repaired is as it was handed out."),
    "in-text": later("Your answer is in a Markdown or raw cell, and only code cells are run."),
    "cell-failed": later("Cell {cell}, with your answer, did not run."),
    "corrected": later("Your instructor set this mark. {reason}"),
}

# Judging seeds torch and redirects printing, and both are shared by all threads.
_judging = threading.Lock()


def _cell_error(kind: str, detail: object) -> str:
    return str(detail) if kind == "raised" else _(_PROBLEMS[kind], limit=detail)


@dataclass(frozen=True)
class NotebookMarks:
    marks: dict[str, Mark]
    cell_errors: list[Any]  # each is a cell's number, and what `_cell_error` takes

    @property
    def late_answers(self) -> list[str]:
        late = (*TIMEOUTS, "not-reached")
        return [id for id, mark in self.marks.items() if mark.problem and mark.problem.kind in late]

    @property
    def late_cells(self) -> list[int]:
        return [number for number, kind, detail in self.cell_errors if kind in TIMEOUTS]

    @property
    def worded_errors(self) -> list[str]:
        return [
            _("Cell {number}: {error}", number=number, error=_cell_error(*error))
            for number, *error in self.cell_errors
        ]

    @classmethod
    def from_json(cls, kept: Mapping[str, Any]) -> "NotebookMarks":
        marks = {
            id: Mark(**mark | {"problem": mark["problem"] and Problem(**mark["problem"])})
            for id, mark in kept["marks"].items()
        }
        return cls(marks, kept["cell_errors"])


Results = Sequence[tuple[Notebook, NotebookMarks]]


def own_marks(results: Results) -> Iterator[tuple[str, Mark]]:
    for notebook, result in results:
        # A chapter's own first try at its exercise is not the learner's mistake.
        yield from (
            pair for pair in result.marks.items() if pair[1].passed or notebook.role != "chapter"
        )


def best_marks(results: Results) -> dict[str, Mark]:
    marks: dict[str, Mark] = {}
    for id, mark in own_marks(results):
        marks[id] = max(marks.get(id, mark), mark, key=lambda each: each.merit)
    return marks


class Marker:
    """Marks notebooks by one pack's keys, with one judge for each exercise for the whole class."""

    def __init__(self, sheets: Sheets) -> None:
        self.sheets = sheets
        self._prepared: dict[int, tuple[Judge, str]] = {}

    def _prepare(self, exercise: Exercise) -> tuple[Judge, str]:
        # By identity, since the papers of an exam have different exercises of one name.
        with _judging:
            if id(exercise) not in self._prepared:
                half = base64.b64encode(public.packed(self.sheets.pack, exercise)).decode()
                self._prepared[id(exercise)] = Judge(exercise), half
            return self._prepared[id(exercise)]

    @cached_property
    def _scheme(self) -> str:
        """Changes whenever the package, a key or a sheet does, since then a mark might."""
        folder = self.sheets.pack.folder
        files = [
            *PACKAGE.rglob("*.py"),
            *folder.glob("solutions/keys/*.*"),
            *folder.glob("exercises/*.ipynb"),
        ]
        digests = sorted(sha256(path.read_bytes()).hexdigest() for path in files)
        return sha256(json.dumps([digests, torch.__version__]).encode()).hexdigest()

    def key(self, notebook: Notebook, exercises: list[Exercise], paper: str, runner: Runner) -> str:
        """A digest of everything on which the notebook's marks depend."""
        setting = [self._scheme, vars(runner.limits), bool(runner.wrapper), paper, current()]
        ids = [exercise.id for exercise in exercises]
        return sha256(json.dumps([setting, ids, notebook.cells]).encode()).hexdigest()

    def mark(self, notebook: Notebook, exercises: list[Exercise], runner: Runner) -> NotebookMarks:
        """Try each answer at the notebook's end. If that fails, try it where it was checked."""
        by_id = {exercise.id: exercise for exercise in exercises}
        job = self._job(notebook, exercises, runner)
        marks, again = {}, []
        for message in runner.answers(job):
            exercise = by_id[message["answer"]]
            if mark := self._mark(exercise, message, job):
                marks[exercise.id] = mark
            failed = mark is None or mark.status == "failed"
            may_differ = "stopped" in message or message.get("checks" if failed else "other_checks")
            if may_differ and not (mark and mark.passed) and "check" in notebook.words:
                again.append(exercise)
        # In an exam, the best of many checks would reward trying every variant in turn.
        if again and not self.sheets.pack.papers:
            second = self._job(notebook, again, runner)
            second.at_checks, second.stopped = True, list(job.stopped)
            for message in runner.answers(second):
                id = message["answer"]
                mark = None if "stopped" in message else self._mark(by_id[id], message, job)
                if mark and (id not in marks or mark.merit[0] > marks[id].merit[0]):
                    marks[id] = mark
            # A check that ran out of time may have cost a mark, so it must be told as well.
            unmarked = any(each.id not in marks or not marks[each.id].passed for each in again)
            job.cell_errors = (second.cell_errors if unmarked else {}) | job.cell_errors
        errors = sorted(job.cell_errors.items(), key=lambda e: (e[1][0] not in TIMEOUTS, e[0]))
        return NotebookMarks(marks, sorted([n, *error] for n, error in errors[:MOST_CELL_ERRORS]))

    def _job(self, notebook: Notebook, exercises: list[Exercise], runner: Runner) -> Job:
        seconds = {each.id: max(each.seconds, runner.limits.seconds) for each in exercises}
        halves = {e.id: {"half": self._prepare(e)[1], "seconds": seconds[e.id]} for e in exercises}
        imports = self.sheets.imports_for(halves)
        return Job(notebook.cells, imports, halves, max(seconds.values()), current())

    def _mark(self, exercise: Exercise, message: Message, job: Job) -> Mark | None:
        """None where the notebook holds no answer of the learner's."""
        if isinstance(stop := message.get("stopped"), Stop):
            return Mark("failed", Problem(stop.kind, {"limit": stop.limit}))
        if "too_large" in message:
            return Mark("failed", Problem("far-too-large"))
        given_by = self.sheets.giving(exercise.id, str(message.get("digest")))
        if "missing" in message or (given_by and exercise.chapter not in given_by):
            return _broken_definition(exercise.id, job)
        judge = self._prepare(exercise)[0]
        with _judging:
            cases = len(judge.expected)
            try:
                mark = judge.mark(observations(message.get("seen"), cases))
            except (ValueError, TypeError, OverflowError):
                return Mark("failed", Problem("not-numbers"))
        if given_by and not mark.passed:
            # The learner's own version may stand in a later cell that does not parse.
            if broken := _broken_definition(exercise.id, job, _SYNTAX_ERRORS):
                return broken
            if exercise.kind == "repair" and mark.mistake == exercise.mistakes[0].name:
                return Mark("not attempted", Problem("untouched"))
        return replace(mark, printed=mark.printed[:1000])

    def describe(self, mark: Mark, exercise: Exercise) -> str:
        if mark.problem and mark.problem.kind in _PROBLEMS:
            facts = mark.problem.facts
            detail = (
                f"\n\n{feedback.as_code(_cell_error(*facts['error']))}" if "error" in facts else ""
            )
            return _(_PROBLEMS[mark.problem.kind], **facts).strip() + detail
        judge = self._prepare(exercise)[0]
        with _judging:
            return feedback.describe(mark, exercise, judge.cases)[:4000]


def _broken_definition(id: str, job: Job, kinds: str | tuple[str, ...] = "") -> Mark | None:
    for number, error in sorted(job.cell_errors.items(), reverse=True):
        if str(error[1]).startswith(kinds) and id in defined_in(job.cells[number - 1]):
            return Mark("failed", Problem("cell-failed", {"cell": number, "error": list(error)}))
    return None
