"""Grade a class: one learner at a time in each thread, with a worker lent for each notebook."""

import queue
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import asdict, replace
from functools import partial

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from course import language
from course.checking import Exercise
from course.checking.marks import Mark, Problem
from course.errors import CourseError
from course.grading import outputs
from course.grading.marking import Marker, NotebookMarks, Results, best_marks, own_marks
from course.grading.notebooks import Notebook, Work, read_work
from course.grading.roster import Learner
from course.grading.runner import Runner
from course.grading.second_runs import Corrections
from course.grading.sheets import Sheets
from course.grading.store import Store
from course.grading.summary import Row
from course.language import _

_SUSPECT_COPIES = 3  # a learner often keeps two versions of a sheet, but seldom more


class _Crew:
    """Runners that are alike, each lent to one thread at a time."""

    def __init__(self, runners: list[Runner]) -> None:
        self.runners, self._idle = runners, queue.SimpleQueue[Runner]()
        for runner in runners:
            self._idle.put(runner)

    @contextmanager
    def lend(self) -> Iterator[Runner]:
        runner = self._idle.get()
        try:
            yield runner
        finally:
            self._idle.put(runner)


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
        crew = _Crew(runners)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        with _threads(runners) as pool, bar:
            turns = zip(learners, corrections, outputs.page_names(learners))
            # A thread needs a copy of the context in order to speak the report's language.
            tasks = [partial(self._grade, *turn, crew, store) for turn in turns]
            futures = [pool.submit(copy_context().run, task) for task in tasks]
            for future in bar.track(as_completed(futures), len(futures), description=_("Grading")):
                future.result()
        return [future.result() for future in futures]

    def _grade(
        self, learner: Learner, corrected: Corrections, page: str, crew: _Crew, store: Store
    ) -> Row:
        work = read_work(learner.entries, self.sheets)
        paper, exercises = self._paper(learner)
        spoken = work.language or language.current()
        with language.speaking(spoken):
            results = [
                (notebook, self._marks(notebook, answered, paper, crew, store))
                for notebook in work.notebooks
                if (answered := [each for id, each in exercises.items() if id in notebook.words])
            ]
        marks = _final_marks(work, results, corrected, exercises)
        status = learner.status
        if status != "unmatched" and (learner.entries or corrected):
            all_read = work.notebooks and not work.problems
            status = "graded" if results or corrected or all_read else "unreadable"
        attempted = {id: marks[id] for id in exercises if id in marks and marks[id].merit[0]}
        row = Row(
            learner.name,
            page if learner.entries or corrected else "",
            {id: sys.intern(mark.status) for id, mark in attempted.items()},
            {id: mark.mistake for id, mark in attempted.items() if mark.mistake},
            list(self._problems(learner, work, results)),
            learner.person,
            status,
        )
        if row.page:
            with language.speaking(spoken):
                # The instructor may read another language, so the problems are worded again.
                again = read_work(learner.entries, self.sheets) if work.problems else work
                own = replace(row, problems=list(self._problems(learner, again, results)))
                notes = {
                    id: (
                        mark.status,
                        self.marker.describe(mark, exercises[id]) if mark.problem else "",
                    )
                    for id, mark in marks.items()
                }
                errors = {str(notebook.path): result.worded_errors for notebook, result in results}
                store.publish(
                    page, outputs.feedback(own, self.chapters, notes, errors, len(work.skipped))
                )
        return row

    def _paper(self, learner: Learner) -> tuple[str, dict[str, Exercise]]:
        """In an exam, whose paper the learner is marked on. Also the exercises as set for them."""
        if not self.sheets.pack.papers:
            return "", self.exercises
        if learner.person is None:
            return "", {}
        paper = self.sheets.pack.paper(learner.person.id)
        return learner.person.id, {each.id: each for each in paper if each.id in self.exercises}

    def _marks(
        self,
        notebook: Notebook,
        exercises: list[Exercise],
        paper: str,
        crew: _Crew,
        store: Store,
    ) -> NotebookMarks:
        key = self.marker.key(notebook, exercises, paper, crew.runners[0])
        kept = store.recall(key)
        self.reused.append(kept is not None)
        if kept is not None:
            return NotebookMarks.from_json(kept)
        with crew.lend() as runner:
            result = self.marker.mark(notebook, exercises, runner)
        if not (result.late_answers or result.late_cells):
            store.remember(key, asdict(result))
        return result

    def _problems(self, learner: Learner, work: Work, results: Results) -> Iterator[str]:
        yield from work.problems
        is_exam = self.sheets.pack.papers
        for notebook, result in results:
            yield from _lateness(notebook, result)
            id = learner.person.id if learner.person else ""
            if is_exam and (owner := str(notebook.about.get("learner", id))[:100]) != id:
                message = _(
                    "It is the paper of {owner}, and was marked as that of {id}.",
                    owner=owner,
                    id=id,
                )
                yield f"{notebook.path}: {message}"
        if learner.entries and not results and not work.problems:
            files = ", ".join(entry.name for entry in learner.entries)
            yield f"{files}: " + _("No exercise sheet for these chapters was found.")
        tries = Counter(id for id, mark in own_marks(results) if mark.merit[0])
        if (copies := max(tries.values(), default=0)) >= (2 if is_exam else _SUSPECT_COPIES):
            yield _(
                "{name}: {count} notebooks answer the same exercise, and the best counts. If they "
                "are different learners', name each for its learner, and put them side by side "
                "in the folder that is graded.",
                name=learner.name,
                count=copies,
            )


def _final_marks(
    work: Work, results: Results, corrected: Corrections, ids: Collection[str]
) -> dict[str, Mark]:
    marks = best_marks(results)
    in_text = {id for each in work.notebooks for id in each.defined_in_text if id in ids}
    by_hand = {
        id: Mark("passed" if passes else "failed", Problem("corrected", {"reason": reason}))
        for id, (passes, reason) in corrected.items()
        if id in ids
    }
    return dict.fromkeys(in_text, Mark("not attempted", Problem("in-text"))) | marks | by_hand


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
    pool = ThreadPoolExecutor(len(runners) + 1)  # so that no worker waits for a page to be written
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
