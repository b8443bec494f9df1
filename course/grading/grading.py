"""Grade a class: a thread and a worker for each core, and one learner at a time in each."""

import os
import queue
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from course.catalog import CHAPTERS
from course.checking import Chapter
from course.errors import CourseError
from course.grading import outputs, sandbox
from course.grading.files import Entry
from course.grading.limits import Limits
from course.grading.marking import Mark, imports_for, mark_notebook, result_key
from course.grading.notebooks import read_work
from course.grading.roster import Roster, find_learners
from course.grading.runner import Runner
from course.grading.store import GRADES, REPORT, STATE, Store, open_store
from course.grading.summary import Row

_IN_A_TEXT_CELL = Mark(
    "not attempted", "Your answer is in a Markdown or raw cell, and only code cells are run."
)
_SUSPECT_COPIES = 3  # a learner often keeps two versions of a sheet, but seldom more


@dataclass
class Batch:
    chapters: list[Chapter]
    store: Store
    idle: queue.SimpleQueue[Runner] = field(default_factory=queue.SimpleQueue)
    reused: list[bool] = field(default_factory=list)  # for each notebook

    @property
    def exercises(self) -> list[str]:
        return [exercise.id for chapter in self.chapters for exercise in chapter.exercises]

    def grade_learner(self, name: str, handed_in: Sequence[Entry], page: str) -> Row:
        runner = self.idle.get()
        try:
            return self._grade(name, handed_in, page, runner)
        finally:
            self.idle.put(runner)

    def _grade(self, name: str, handed_in: Sequence[Entry], page: str, runner: Runner) -> Row:
        work = read_work(handed_in)
        marks: dict[str, Mark] = {}
        graded = {}
        copies: Counter[str] = Counter()
        for notebook in work.notebooks:
            mentioned = notebook.mentioned
            if exercises := [id for id in self.exercises if id in mentioned]:
                key = result_key(notebook, exercises, runner)
                result = self.store.recall(key)
                self.reused.append(result is not None)
                if result is None:
                    result = mark_notebook(notebook, exercises, runner)
                    self.store.remember(key, result)
                graded[str(notebook.path)] = result.cell_errors
                for id, mark in result.marks.items():
                    copies[id] += mark.status != "not attempted"
                    marks[id] = max(marks.get(id, mark), mark, key=lambda m: m.merit)
        for notebook in work.notebooks:
            marks = dict.fromkeys(notebook.defined_in_text, _IN_A_TEXT_CELL) | marks
        if not graded and not work.problems:
            files = ", ".join(entry.name for entry in handed_in)
            work.problems.append(f"{files}: No exercise sheet for these chapters was found.")
        if (most := max(copies.values(), default=0)) >= _SUSPECT_COPIES:
            work.problems.append(
                f"{name}: {most} notebooks answer the same exercise, and the best counts. If they "
                "are different learners', name each for its learner, and put them side by side "
                "in the folder that is graded."
            )
        attempted = [id for id in self.exercises if id in marks and marks[id].merit[0]]
        statuses = {id: sys.intern(marks[id].status) for id in attempted}
        mistakes = {id: mistake for id in attempted if (mistake := marks[id].mistake)}
        row = Row(name, page, statuses, mistakes, work.problems)
        text = outputs.feedback(row, self.chapters, marks, graded, len(work.skipped))
        self.store.publish(page, text)
        return row


def grade(
    submissions: Path,
    out: Path,
    chapters: Collection[int] = (),
    limits: Limits = Limits(),  # noqa: B008
    workers: int | None = None,
    sandboxed: bool | None = None,
) -> list[Row]:
    """Write grades.csv, feedback/ and report.html. `sandboxed=None` means wherever possible."""
    if unknown := sorted(set(chapters) - CHAPTERS.keys()):
        raise CourseError(
            f"There is no chapter {unknown[0]}. Choose from 00 to {max(CHAPTERS):02}."
        )
    chosen = [CHAPTERS[number] for number in sorted(set(chapters) or CHAPTERS)]
    _keep_apart(submissions.resolve(), out.resolve())
    roster = find_learners(submissions, leave_out=out)
    with open_store(out) as store:
        wrapper = _sandbox([submissions, out], sandboxed)
        batch = Batch(chosen, store)
        imports = imports_for(batch.exercises)
        runners = [Runner(wrapper, imports, limits) for _ in range(workers or _cores())]
        rows = _grade_everyone(batch, roster, runners)
        problems = roster.problems + [problem for row in rows for problem in row.problems]
        store.publish(GRADES, [outputs.grades(rows, batch.exercises)])
        store.publish(REPORT, outputs.report(rows, chosen, problems, bool(wrapper)))
    for problem in problems:
        print(problem)
    if len(rows) == 1:
        print(f"Everything was taken as the work of one learner, {rows[0].name}.")
    reused = sum(batch.reused)
    print(
        f"Learners: {len(rows)}. Notebooks run: {len(batch.reused) - reused}. "
        f"Results reused: {reused}.\nOpen {out / REPORT}. The marks are in {out / GRADES}."
    )
    if store.earlier:
        print(f"The files that these replace are in {store.earlier}.")
    return rows


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _keep_apart(submissions: Path, out: Path) -> None:
    """The output may lie beside the learners' files, but never among one learner's."""
    unused = (out / STATE).is_dir() or not (out.is_dir() and any(out.iterdir()))
    if out.is_relative_to(submissions) and not (out.parent == submissions and unused):
        raise CourseError(f"{out} is part of the submissions. Choose another folder for --out.")


def _sandbox(private: list[Path], wanted: bool | None) -> list[str]:
    reason = "You gave --no-sandbox."
    if wanted is not False:
        try:
            return sandbox.command(private)
        except CourseError as error:
            if wanted:
                raise CourseError(f"Nothing was graded, because {error}") from None
            reason = str(error)
    print(
        f"Submissions are not sandboxed: their code can use your files and network. {reason}",
        flush=True,
    )
    if sys.platform != "linux":
        print("The limit on memory works on Linux only.")
    return []


@contextmanager
def _threads(runners: list[Runner]) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(len(runners))
    try:
        yield pool
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to carry on.")
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for runner in runners:
            runner.interrupt()
        pool.shutdown()
        for runner in runners:
            runner.close()


def _grade_everyone(batch: Batch, roster: Roster, runners: list[Runner]) -> list[Row]:
    for runner in runners:
        batch.idle.put(runner)
    pages = outputs.page_names(roster.learners)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    with _threads(runners) as pool, bar:
        futures = [
            pool.submit(batch.grade_learner, name, handed_in, pages[name])
            for name, handed_in in roster.learners.items()
        ]
        for future in bar.track(as_completed(futures), len(futures), description="Grading"):
            future.result()
    return [future.result() for future in futures]
