"""Read one learner's notebooks, and choose those that are their work."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath

from course import workspace
from course.errors import CourseError
from course.grading import limits
from course.grading.files import Entry
from course.grading.sheets import Sheets
from course.language import _, code

OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz")
_ROLE_OF_FOLDER = {"notebooks": "chapter", "solutions": "solution"}
_BACKUP = re.compile(r"(^|/)backups/\w+-\d{8}-\d{6}-[^/]*$")
_DEEPEST_ZIP = 3
_TOUR = 0  # in older workspaces, this chapter has the learner answer its exercise in place


@dataclass(frozen=True)
class Notebook:
    path: PurePosixPath
    about: dict[str, object]  # the course's metadata: its role and chapter, or whose paper it is
    cells: list[str]  # every cell's code, and "" for a cell of another type
    defined_in_text: set[str]  # what is defined in a Markdown or raw cell

    @property
    def role(self) -> object:
        return self.about.get("role")

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", "\n".join(self.cells)))


@dataclass
class Work:
    """What one learner handed in. Problems need the instructor's eye; `skipped` is routine."""

    notebooks: list[Notebook] = field(default_factory=list)
    skipped: list[Notebook] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def language(self) -> str | None:
        """That of most of their sheets. A sheet that names none is in English."""
        spoken = [str(each.about.get("language", "en")) for each in self.notebooks if each.role]
        return code(max(spoken, key=spoken.count)) if spoken else None


def defined_in(text: str) -> set[str]:
    """The names that the text seems to define, even if it is not valid Python."""
    return set(re.findall(r"(?m)^[ \t]*(?:def|class) +(\w+)", text))


def parse(data: bytes, path: PurePosixPath, sheets: Sheets) -> Notebook:
    try:
        document = json.loads(data)
        cells = [(c["cell_type"], "".join(c.get("source") or "")) for c in document["cells"]]
    except (ValueError, RecursionError) as error:
        raise CourseError(_("It is not a readable notebook ({error}).", error=error)) from None
    except (LookupError, TypeError, AttributeError):
        raise CourseError(_("It is JSON, but not a notebook in Jupyter's format 4.")) from None
    sources = [source if kind == "code" else "" for kind, source in cells]
    if len(sources) + sum(map(len, sources)) > limits.CODE_CHARACTERS:
        raise CourseError(_("Its code is longer than {n:,} characters.", n=limits.CODE_CHARACTERS))
    match document:
        case {"metadata": {"course": {"role": str()} as about}}:
            pass
        case _:
            # Some editors drop metadata. A shipped name in a shipped folder still tells the role.
            number = next(
                (n for n, name in sheets.pack.notebooks.items() if name == path.name), None
            )
            role = None if number is None else _ROLE_OF_FOLDER.get(path.parent.name)
            about = {"role": role, "chapter": number}
    text = "\n".join(source for kind, source in cells if kind != "code")
    return Notebook(path, dict(about), sources, defined_in(text))


def _refuse_other_formats(entry: Entry, sheets: Sheets) -> None:
    if entry.suffix in OTHER_ARCHIVES:
        raise CourseError(
            _("Only .zip archives are read. Unpack it, and put its folder in its place.")
        )
    if entry.suffix == ".py" and entry.size < limits.CODE_CHARACTERS:
        text = entry.read(limits.CODE_CHARACTERS).decode(errors="replace")
        if defined_in(text) & sheets.chapter_of.keys():
            raise CourseError(
                _("Only notebooks are graded. Ask for the sheet, or paste this code into one.")
            )


def read_work(handed_in: Sequence[Entry], sheets: Sheets) -> Work:
    work, found, marked, size, count = Work(), [], False, 0, 0
    for path, entry in _walk(handed_in, PurePosixPath(), 0, work.problems):
        marked |= entry.name == workspace.MARKER
        if entry.is_notebook:
            size += min(entry.size, limits.NOTEBOOK_BYTES)
        count += entry.is_notebook or entry.is_zip
        if size > limits.LEARNER_BYTES or count > limits.LEARNER_NOTEBOOKS:
            message = _(
                "It and later files were not read. The limit for a learner is {n} notebooks or "
                "{mb} MB.",
                n=limits.LEARNER_NOTEBOOKS,
                mb=limits.LEARNER_BYTES // limits.MB,
            )
            work.problems.append(f"{path}: {message}")
            break
        try:
            if entry.is_notebook:
                found.append(parse(entry.read(limits.NOTEBOOK_BYTES), path, sheets))
            elif "solutions" not in path.parts:
                _refuse_other_formats(entry, sheets)
        except CourseError as error:
            work.problems.append(f"{path}: {error}")
    for notebook in found:
        if _is_own_work(notebook, found, marked):
            work.notebooks.append(notebook)
        elif any(cells := _answers_in_the_tour(notebook, sheets)):
            work.notebooks.append(replace(notebook, cells=cells))
        else:
            work.skipped.append(notebook)
    return work


def _answers_in_the_tour(notebook: Notebook, sheets: Sheets) -> list[str]:
    """The cells, all blank but those that define the tour's exercise."""
    if (notebook.role, notebook.about.get("chapter")) != ("chapter", _TOUR):
        return []
    ids = {id for id, number in sheets.chapter_of.items() if number == _TOUR}
    return [cell if defined_in(cell) & ids else "" for cell in notebook.cells]


def _walk(
    entries: Sequence[Entry], folder: PurePosixPath, zips: int, problems: list[str]
) -> Iterator[tuple[PurePosixPath, Entry]]:
    for entry in entries:
        path = folder / entry.name
        yield path, entry
        if not entry.is_container or _BACKUP.search(str(path)):
            continue
        try:
            if zips + entry.is_zip > _DEEPEST_ZIP or len(path.parts) > limits.DEEPEST_FOLDER:
                raise CourseError(_("It lies inside too many folders or zips."))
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
        other.role in ("exercise", None)
        and other.about.get("chapter") == notebook.about.get("chapter")
        for other in everything
    )
    return not (in_workspace or beside_its_sheet)
