"""Read one learner's notebooks, and choose those that are their work."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from course import workspace
from course.catalog import CHAPTERS, EXERCISES
from course.errors import CourseError
from course.grading import limits
from course.grading.files import Entry
from course.grading.sheets import chapter_code

_SHIPPED = {chapter.notebook: chapter.number for chapter in CHAPTERS.values()}
_ROLE_OF_FOLDER = {"notebooks": "chapter", "solutions": "solution"}
_RESET_BACKUP = re.compile(r"(^|/)backups/\d\d-\d{8}-\d{6}-[^/]*$")
_DEEPEST_ZIP = 3
_TOUR = 0  # the chapter that has the learner answer its exercise in place


@dataclass(frozen=True)
class Notebook:
    path: PurePosixPath
    role: object
    chapter: object
    cells: list[str]  # every cell's code, and "" for a cell of another type
    defined_in_text: set[str]  # exercises whose answer stands in a Markdown or raw cell

    @property
    def mentioned(self) -> set[str]:
        return set(re.findall(r"\w+", "\n".join(self.cells))) & EXERCISES.keys()


@dataclass
class Work:
    """What one learner handed in. Problems need the instructor's eye; `skipped` is routine."""

    notebooks: list[Notebook] = field(default_factory=list)
    skipped: list[Notebook] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def defined_in(text: str) -> set[str]:
    """The exercises that the text seems to define, even if it is not valid Python."""
    return set(re.findall(r"(?m)^[ \t]*(?:def|class) +(\w+)", text)) & EXERCISES.keys()


def parse(data: bytes, path: PurePosixPath) -> Notebook:
    try:
        document = json.loads(data)
        cells = [(c["cell_type"], "".join(c.get("source") or "")) for c in document["cells"]]
    except (ValueError, RecursionError) as error:
        raise CourseError(f"It is not a readable notebook ({error}).") from None
    except (LookupError, TypeError, AttributeError):
        raise CourseError("It is JSON, but not a notebook in Jupyter's format 4.") from None
    code = [source if kind == "code" else "" for kind, source in cells]
    if len(code) + sum(map(len, code)) > limits.CODE_CHARACTERS:
        raise CourseError(f"Its code is longer than {limits.CODE_CHARACTERS:,} characters.")
    try:
        role, chapter = (document["metadata"]["course"][key] for key in ("role", "chapter"))
    except (LookupError, TypeError):
        # Some editors drop metadata. A shipped name in a shipped folder still tells the role.
        chapter = _SHIPPED.get(path.name)
        role = None if chapter is None else _ROLE_OF_FOLDER.get(path.parent.name)
    text = "\n".join(source for kind, source in cells if kind != "code")
    return Notebook(path, role, chapter, code, defined_in(text))


def read_work(handed_in: Sequence[Entry]) -> Work:
    work, found, marked, size, count = Work(), [], False, 0, 0
    for path, entry in _walk(handed_in, PurePosixPath(), 0, work.problems):
        marked |= entry.name == workspace.MARKER
        if not (entry.is_notebook or entry.is_zip):
            continue
        size, count = size + min(entry.size, limits.NOTEBOOK_BYTES), count + 1
        if size > limits.LEARNER_BYTES or count > limits.LEARNER_NOTEBOOKS:
            work.problems.append(
                f"{path}: It and later files were not read. The limit for a learner is "
                f"{limits.LEARNER_NOTEBOOKS} notebooks or {limits.LEARNER_BYTES // limits.MB} MB."
            )
            break
        try:
            if entry.is_notebook:
                found.append(parse(entry.read(limits.NOTEBOOK_BYTES), path))
        except CourseError as error:
            work.problems.append(f"{path}: {error}")
    for notebook in found:
        if _is_own_work(notebook, found, marked):
            work.notebooks.append(notebook)
        elif any(cells := _answers_in_the_tour(notebook)):
            work.notebooks.append(replace(notebook, cells=cells))
        else:
            work.skipped.append(notebook)
    return work


def _answers_in_the_tour(notebook: Notebook) -> list[str]:
    """The cells, all blank but those in which the learner has changed the tour's exercise."""
    if (notebook.role, notebook.chapter) != ("chapter", _TOUR):
        return []
    ids, given = {exercise.id for exercise in CHAPTERS[_TOUR].exercises}, chapter_code(_TOUR)
    return [cell if defined_in(cell) & ids and cell not in given else "" for cell in notebook.cells]


def _walk(
    entries: Sequence[Entry], folder: PurePosixPath, zips: int, problems: list[str]
) -> Iterator[tuple[PurePosixPath, Entry]]:
    for entry in entries:
        path = folder / entry.name
        yield path, entry
        if not entry.is_container or _RESET_BACKUP.search(str(path)):
            continue
        try:
            if zips + entry.is_zip > _DEEPEST_ZIP or len(path.parts) > limits.DEEPEST_FOLDER:
                raise CourseError("It lies inside too many folders or zips.")
            yield from _walk(entry.entries(), path, zips + entry.is_zip, problems)
        except CourseError as error:
            problems.append(f"{path}: {error}")


def _is_own_work(notebook: Notebook, everything: list[Notebook], marked: bool) -> bool:
    """A solution is the learner's where it stands in for a sheet, not where it came with one."""
    if notebook.role != "solution":
        return notebook.role != "chapter"
    if notebook.path.parent.name == "exercises":
        return True
    in_workspace = marked or any(
        other.path.parent.name == "exercises"
        or (other.path.parent.name, other.role) == ("notebooks", "chapter")
        for other in everything
    )
    beside_its_sheet = any(
        other.role in ("exercise", None) and other.chapter == notebook.chapter
        for other in everything
    )
    return not (in_workspace or beside_its_sheet)
