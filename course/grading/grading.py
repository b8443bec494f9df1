"""`course grade`: check the request, start the workers, grade the class and publish the results."""

import codecs
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from course import packs
from course.errors import CourseError
from course.grading import sandbox, second_runs, store, tables
from course.grading.class_list import ClassList
from course.grading.limits import Limits
from course.grading.roster import find_learners
from course.grading.runner import Runner
from course.grading.sheets import Sheets
from course.grading.store import CORRECTIONS, GRADES, REPORT, Store
from course.language import _, current, speaking

if TYPE_CHECKING:
    from course.grading.summary import Row


@dataclass(frozen=True)
class Request:
    submissions: Sequence[Path]
    out: Path
    pack: packs.Pack
    chapters: Collection[int] = ()  # none means all
    exercises: Collection[str] = ()  # likewise
    limits: Limits = Limits()
    workers: int | None = None
    sandboxed: bool | None = None  # None means wherever possible
    class_list: ClassList | None = None
    zip_encoding: str = "utf-8"
    replace: bool = False  # even if learners vanish from the results
    language: str = ""  # of the report, if not the usual one
    more_tables: Callable[[Sequence["Row"]], Mapping[str, str]] = lambda rows: {}


def known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise CourseError(_("There is no encoding called {name}. Try gbk.", name=name)) from None


def grade(request: Request) -> list["Row"]:
    """Write grades.csv, feedback/ and report.html."""
    with speaking(request.language or current()):
        return _grade(request)


def _grade(request: Request) -> list["Row"]:
    pack, out, sheets = request.pack, request.out, Sheets(request.pack)
    ids = _chosen(request, sheets)
    for path in request.submissions:
        _keep_apart(path.resolve(), out.resolve())
    store.refuse_unless_ours(out)
    if out.is_dir() and not any(out.iterdir()):
        (out / store.STATE).mkdir()  # or, among the submissions, it would pass for a learner
    class_list = request.class_list or (ClassList(pack.papers) if pack.papers else None)
    roster = find_learners(request.submissions, sheets, class_list, request.zip_encoding)
    if not request.replace:
        second_runs.refuse_to_lose_anyone(out, roster.learners, class_list)
    corrections = second_runs.read_corrections(out, roster.learners, sheets.chapter_of)
    (out / store.STATE).mkdir(parents=True, exist_ok=True)  # the sandbox hides only what exists
    wrapper = _sandbox(request)
    at_most = sum(bool(learner.entries) for learner in roster.learners)
    with _workers(request, wrapper, sheets.imports_for(ids), at_most) as runners:
        # These import torch, which the workers are doing at the same time.
        from course.grading import outputs
        from course.grading.batch import Batch

        batch = Batch(sheets, ids)
        with store.open_store(out) as results:
            rows = batch.grade(roster.learners, corrections, runners, results)
            problems = roster.problems + [problem for row in rows for problem in row.problems]
            files = {GRADES: outputs.grades(rows, ids, listed=bool(class_list))}
            if class_list:
                marks = {row.person: row.total for row in rows if row.person and row.has_marks}
                files |= class_list.for_import(out.resolve().name, len(ids), marks)
            files |= request.more_tables(rows)
            problems += _publish_tables(results, files)
            results.publish(REPORT, outputs.report(rows, batch.chapters, problems, bool(wrapper)))
            results.withdraw_all_but({REPORT, *files, *(row.page for row in rows)})
    _tell(rows, problems, batch.reused, results)
    return rows


def _chosen(request: Request, sheets: Sheets) -> list[str]:
    for number in request.chapters:
        request.pack.notebook(number)
    ids = [
        id
        for id, number in sheets.chapter_of.items()
        if number in (request.chapters or [number]) and id in (request.exercises or [id])
    ]
    if not ids:
        raise CourseError(_("No exercise is set in these chapters."))
    return ids


def _publish_tables(results: Store, files: Mapping[str, str]) -> list[str]:
    """Write the tables, and say so if that undoes an instructor's own edit."""
    grades, problems = results.folder / GRADES, []
    written = results.recall("written")
    if written and grades.is_file() and written != sha256(grades.read_bytes()).hexdigest():
        message = _(
            "grades.csv had been edited, and that version is now in earlier/. A mark that you "
            "enter in corrections.csv lasts through every run."
        )
        problems.append(message)
    for name, text in files.items():
        results.publish(name, [text])
    results.remember("written", sha256(grades.read_bytes()).hexdigest())
    if not (results.folder / CORRECTIONS).exists():
        results.publish(CORRECTIONS, [tables.for_a_spreadsheet(second_runs.CORRECTION_COLUMNS, [])])
    return problems


def _tell(rows: Sequence["Row"], problems: list[str], reused: list[bool], results: Store) -> None:
    for problem in problems:
        print(problem)
    if len(rows) == 1:
        print(_("Everything was taken as the work of one learner, {name}.", name=rows[0].name))
    if absent := [row.name for row in rows if row.status == "absent"]:
        print(_("Nothing was handed in by: {names}.", names=", ".join(absent)))
    summary = _(
        "Learners: {learners}. Notebooks run: {run}. Results reused: {reused}.\n"
        "Open {report}. The marks are in {grades}.",
        learners=len(rows),
        run=reused.count(False),
        reused=reused.count(True),
        report=results.folder / REPORT,
        grades=results.folder / GRADES,
    )
    print(summary)
    if results.earlier:
        print(_("The files that these replace are in {folder}.", folder=results.earlier))


def _keep_apart(submissions: Path, out: Path) -> None:
    """The output may lie beside the learners' files, but never among one learner's."""
    unused = (out / store.STATE).is_dir() or not (out.is_dir() and any(out.iterdir()))
    if out.is_relative_to(submissions) and not (out.parent == submissions and unused):
        message = _("{out} is part of the submissions. Choose another folder for --out.", out=out)
        raise CourseError(message)


def _sandbox(request: Request) -> list[str]:
    reason = _("You gave --no-sandbox.")
    if request.sandboxed is not False:
        listed = [request.class_list.path] if request.class_list else []
        try:
            return sandbox.command(
                [*request.submissions, request.out, request.pack.folder, *listed]
            )
        except CourseError as error:
            if request.sandboxed:
                raise CourseError(_("Nothing was graded. {reason}", reason=error)) from None
            reason = str(error)
    warning = _(
        "Submissions are not sandboxed: their code could read the keys, and use your files and "
        "network."
    )
    print(warning, reason, flush=True)
    if sys.platform != "linux":
        print(_("The limit on memory works on Linux only."))
    return []


@contextmanager
def _workers(
    request: Request, wrapper: list[str], imports: list[str], most: int
) -> Iterator[list[Runner]]:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    keys = [str(pack.folder / "solutions") for pack in (request.pack, packs.built_in())]
    with ExitStack() as started:
        runners = []
        for _number in range(min(request.workers or cores, max(most, 1))):
            runners.append(Runner(wrapper, {"imports": imports, "keys": keys}, request.limits))
            started.callback(runners[-1].close)
        yield runners
