"""Grade a class: a thread for each worker, and one learner at a time in each."""

import queue
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, replace

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from course.checking import Exercise
from course.checking.marks import Mark, Problem
from course.errors import CourseError
from course.grading import marking, outputs
from course.grading.marking import Marker, NotebookMarks
from course.grading.notebooks import Notebook, Work, read_work
from course.grading.roster import Learner
from course.grading.runner import Runner
from course.grading.second_runs import Corrections
from course.grading.sheets import Sheets
from course.grading.store import Store
from course.grading.summary import Row
from course.language import _

_SUSPECT_COPIES = 3  # a learner often keeps two versions of a sheet, but seldom more


class Batch:
    def __init__(self, sheets: Sheets, ids: Sequence[str]) -> None:
        self.sheets, self.marker = sheets, Marker(sheets)
        whole = map(sheets.pack.chapter, dict.fromkeys(sheets.chapter_of[id] for id in ids))
        self.chapters = [
            replace(c, exercises=[e for e in c.exercises if e.id in ids]) for c in whole
        ]
        self.exercises = {e.id: e for chapter in self.chapters for e in chapter.exercises}
        self.reused: list[bool] = []  # for each notebook
        self._refuse_stale_sheets()

    def _refuse_stale_sheets(self) -> None:
        for number in (chapter.number for chapter in self.chapters):
            in_key = [exercise.id for exercise in self.sheets.pack.chapter(number).exercises]
            if in_key != [id for id, n in self.sheets.chapter_of.items() if n == number]:
                path = self.sheets.pack.key_files[number]
                raise CourseError(_("{path} and its sheet differ. Run `course build`.", path=path))

    def grade(
        self,
        learners: Sequence[Learner],
        corrections: Sequence[Corrections],
        runners: list[Runner],
        store: Store,
    ) -> list[Row]:
        idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()
        for runner in runners:
            idle.put(runner)

        def take_turn(learner: Learner, corrected: Corrections, page: str) -> Row:
            runner = idle.get()
            try:
                return self._grade(learner, corrected, page, runner, store)
            finally:
                idle.put(runner)

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        with _threads(runners) as pool, bar:
            turns = zip(learners, corrections, outputs.page_names(learners))
            futures = [pool.submit(take_turn, *turn) for turn in turns]
            for future in bar.track(as_completed(futures), len(futures), description=_("Grading")):
                future.result()
        return [future.result() for future in futures]

    def _grade(
        self, learner: Learner, corrected: Corrections, page: str, runner: Runner, store: Store
    ) -> Row:
        work = read_work(learner.entries, self.sheets)
        paper, exercises = self._paper(learner, work)
        marks: dict[str, Mark] = {}
        graded: dict[str, list[str]] = {}
        copies: Counter[str] = Counter()
        for notebook in work.notebooks:
            if not (answered := [each for id, each in exercises.items() if id in notebook.words]):
                continue
            result = self._marks(notebook, answered, paper, runner, store)
            work.problems += _lateness(notebook, result)
            graded[str(notebook.path)] = [
                _("Cell {number}: {error}", number=number, error=marking.cell_error(*error))
                for number, *error in result.cell_errors
            ]
            for id, mark in result.marks.items():
                # A chapter's own first try at its exercise is not the learner's mistake.
                if mark.passed or notebook.role != "chapter":
                    copies[id] += mark.status != "not attempted"
                    marks[id] = max(marks.get(id, mark), mark, key=lambda m: m.merit)
        in_text = {id for each in work.notebooks for id in each.defined_in_text & exercises.keys()}
        marks = dict.fromkeys(in_text, Mark("not attempted", Problem("in-text"))) | marks
        for id in corrected.keys() & exercises.keys():
            passes, reason = corrected[id]
            marks[id] = Mark(
                "passed" if passes else "failed", Problem("corrected", {"reason": reason})
            )
        work.problems += self._doubts(learner, work, bool(graded), max(copies.values(), default=0))
        status = learner.status
        if status != "unmatched" and (learner.entries or corrected):
            status = "graded" if graded or corrected else "unreadable"
        attempted = {id: marks[id] for id in exercises if id in marks and marks[id].merit[0]}
        statuses = {id: sys.intern(mark.status) for id, mark in attempted.items()}
        mistakes = {id: mark.mistake for id, mark in attempted.items() if mark.mistake}
        page = page if learner.entries or corrected else ""
        row = Row(learner.name, page, statuses, mistakes, work.problems, learner.person, status)
        if page:
            notes = {
                id: (mark.status, self.marker.describe(mark, exercises[id]) if mark.problem else "")
                for id, mark in marks.items()
            }
            store.publish(
                page, outputs.feedback(row, self.chapters, notes, graded, len(work.skipped))
            )
        return row

    def _paper(self, learner: Learner, work: Work) -> tuple[str, dict[str, Exercise]]:
        """In an exam, whose paper the learner is marked on. Also the exercises as set for them."""
        pack = self.sheets.pack
        if not pack.papers:
            return "", self.exercises
        if learner.person is None:
            return "", {}
        id = learner.person.id
        for notebook in work.notebooks:
            if (owner := notebook.about.get("learner", id)) != id:
                message = _(
                    "It is the paper of {owner}, and was marked as that of {id}.",
                    owner=str(owner)[:100],
                    id=id,
                )
                work.problems.append(f"{notebook.path}: {message}")
        return id, {each.id: each for each in pack.paper(id) if each.id in self.exercises}

    def _marks(
        self,
        notebook: Notebook,
        exercises: list[Exercise],
        paper: str,
        runner: Runner,
        store: Store,
    ) -> NotebookMarks:
        key = self.marker.key(notebook, exercises, paper, runner)
        kept = store.recall(key)
        self.reused.append(kept is not None)
        if kept is not None:
            return NotebookMarks.from_json(kept)
        result = self.marker.mark(notebook, exercises, runner)
        if not (result.late_answers or result.late_cells):
            store.remember(key, asdict(result))
        return result

    def _doubts(self, learner: Learner, work: Work, any_graded: bool, copies: int) -> Iterator[str]:
        if learner.entries and not any_graded and not work.problems:
            files = ", ".join(entry.name for entry in learner.entries)
            yield f"{files}: " + _("No exercise sheet for these chapters was found.")
        if copies >= (2 if self.sheets.pack.papers else _SUSPECT_COPIES):
            yield _(
                "{name}: {count} notebooks answer the same exercise, and the best counts. If they "
                "are different learners', name each for its learner, and put them side by side "
                "in the folder that is graded.",
                name=learner.name,
                count=copies,
            )


def _lateness(notebook: Notebook, result: NotebookMarks) -> Iterator[str]:
    cells = [_("cell {number}", number=number) for number in result.late_cells]
    if late := result.late_answers + cells:
        yield _(
            "{path}: These ran out of time twice: {names}. A higher --timeout gives them longer.",
            path=notebook.path,
            names=", ".join(late),
        )


@contextmanager
def _threads(runners: list[Runner]) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(len(runners))
    try:
        yield pool
    except KeyboardInterrupt:
        print(_("Interrupted. Run the same command again to carry on."))
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for runner in runners:
            runner.interrupt()
        pool.shutdown()
