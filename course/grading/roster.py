"""Work out who the learners are, from the way in which their files are laid out."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from course import workspace
from course.catalog import CHAPTERS
from course.errors import CourseError
from course.grading import limits
from course.grading.files import Entry, on_disk
from course.grading.notebooks import read_work

_STEMS = "|".join(Path(chapter.notebook).stem for chapter in CHAPTERS.values())
_SHEET_NAME = re.compile(rf"(?:{_STEMS})(?:-Copy\d+|-\d| ?\(\d+\))?")
# Canvas numbers each file: learner_[LATE_]learnerid_fileid_name.
_CANVAS = re.compile(r"([^_]+)_(?:LATE_)?(\d+)_\d{4,}_.", re.I)
_MOODLE = re.compile(r"(?<=\d)_assignsubmission_file_?$")


@dataclass
class Roster:
    learners: dict[str, list[Entry]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def find_learners(submissions: Path, leave_out: Path) -> Roster:
    if not submissions.exists():
        raise CourseError(f"There is no folder or file called {submissions}.")
    root = on_disk(submissions.resolve(), leave_out.resolve())
    if not (root.is_container or root.is_notebook):
        raise CourseError(f"{submissions} is not a folder, a .zip or a notebook.")
    try:
        entries = [root] if root.is_notebook else root.entries(whole_class=True)
    except CourseError as error:
        raise CourseError(f"{submissions} was refused. {error}") from None
    wrapped_workspace = root.is_zip and [e.name for e in entries] == [workspace.DEFAULT.name]
    if root.is_container and (wrapped_workspace or _is_one_learners(entries)):
        return Roster({root.stem: [Entry(root.name, lister=lambda: entries)]})
    roster, entries = Roster(), _unwrapped(entries)
    from_canvas = _canvas_names(_gradable(entries))
    for entry in entries:
        if entry.is_container or entry.is_notebook:
            name = from_canvas.get(entry.name) or _learner_name(entry)
            roster.learners.setdefault(name, []).append(entry)
        else:
            roster.problems.append(f"{entry.name}: It is not a folder, a .zip or a notebook.")
    if not roster.learners:
        raise CourseError(f"{submissions} holds no folder, .zip or notebook to grade.")
    roster.learners = {name: roster.learners[name] for name in sorted(roster.learners, key=_filed)}
    return roster


def _filed(name: str) -> str:
    """Émile belongs among the Es, not after Z."""
    return unicodedata.normalize("NFKD", name).casefold()


def _canvas_names(entries: list[Entry]) -> dict[str, str]:
    """The learner of each file, if all are named as Canvas does it, and not all alike."""
    names = {e.name: f"{m[1]}_{m[2]}" for e in entries if (m := _CANVAS.match(e.name))}
    return names if len(names) == len(entries) and len(set(names.values())) > 1 else {}


def _learner_name(entry: Entry) -> str:
    """The file's name, less a sheet's: Ana_04_gate_math.ipynb is Ana's."""
    rest, sheets = _SHEET_NAME.subn("", entry.stem)
    return (rest.strip(" _-.") if sheets else "") or _MOODLE.sub("", entry.stem)


def _gradable(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.is_container or entry.is_notebook]


def _has_course_name(entry: Entry) -> bool:
    return entry.name in workspace.FOLDERS or bool(_SHEET_NAME.fullmatch(entry.stem))


def _is_one_learners(entries: list[Entry]) -> bool:
    """Whether these are a workspace's contents, or files that still have the course's names."""
    names, gradable = {entry.name for entry in entries}, _gradable(entries)
    if "exercises" in names and names & {workspace.MARKER, "notebooks", "solutions"}:
        return True
    return bool(gradable) and all(map(_has_course_name, gradable))


def _unwrapped(entries: list[Entry]) -> list[Entry]:
    """The class inside a lone folder or zip. If that is one learner's, the entries as they are."""
    inner = entries
    for _ in range(limits.DEEPEST_FOLDER):
        gradable = _gradable(inner)
        if len(gradable) != 1 or not gradable[0].is_container:
            break
        try:
            # Only a zip that lies in the folder named is worth the larger limits.
            inner = gradable[0].entries(whole_class=inner is entries)
        except CourseError:
            return entries  # reported with that learner's work
    return inner if inner is not entries and _is_a_class(inner) else entries


def _is_a_class(entries: list[Entry]) -> bool:
    """Learners answer the same exercises as each other. One learner's notebooks do not."""
    if _is_one_learners(entries):
        return False
    answered: set[str] = set()
    # A file that still has the course's name is no evidence: a class may hold one too.
    for entry in (e for e in _gradable(entries) if not _has_course_name(e)):
        mentioned = {id for notebook in read_work([entry]).notebooks for id in notebook.mentioned}
        if mentioned and len(mentioned & answered) > len(mentioned) / 2:
            return True
        answered |= mentioned
    return False
