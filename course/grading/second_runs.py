"""What an earlier run left in the output folder: its learners, and the instructor's corrections."""

from collections.abc import Collection, Sequence
from pathlib import Path

from course.errors import CourseError, suggestion
from course.grading import tables
from course.grading.class_list import ClassList
from course.grading.roster import Learner
from course.grading.store import CORRECTIONS, GRADES
from course.language import _
from course.packs.settings import at_line

CORRECTION_COLUMNS = ("learner", "exercise", "mark", "reason")

Corrections = dict[str, tuple[bool, str]]  # by exercise: whether it passes, and why


def _rows(path: Path, columns: Collection[str]) -> list[tuple[int, dict[str, str]]] | None:
    try:
        sheet = tables.read(path, lambda headings: set(columns) <= set(headings))
    except UnicodeError:
        message = _("{path} is not UTF-8 text. Save it as “CSV UTF-8”.", path=path)
        raise CourseError(message) from None
    headings = list(map(tables.heading, sheet.header)) if sheet else []
    return [(line, dict(zip(headings, row))) for line, row in sheet.rows] if sheet else None


def refuse_to_lose_anyone(out: Path, learners: Sequence[Learner], listed: ClassList | None) -> None:
    rows = _rows(out / GRADES, ["learner", "total"]) if (out / GRADES).is_file() else None
    present = [learner for learner in learners if learner.entries]
    names = {" ".join(learner.name.split()) for learner in present}
    people = {learner.person for learner in present}
    lost = []
    for _line, row in rows or []:
        name, id = row["learner"], row.get("id", "")
        # An unmatched file is renamed in order to be matched, and that loses nobody.
        if row.get("status", "graded") != "graded":
            continue
        meant = listed and (listed.with_id(id) if id else listed.match(name)[0])
        if not (meant & people if meant else name in names):
            lost.append(name)
    if lost:
        message = _(
            "Nothing was changed. {path} has marks for learners who are not in these submissions, "
            "and who would vanish from it: {names}.\nTo add late work, name both: "
            "course grade SUBMISSIONS LATE_WORK --out {out}\nTo drop them, add --replace.",
            path=out / GRADES,
            names=", ".join(lost),
            out=out,
        )
        raise CourseError(message)


def read_corrections(
    out: Path, learners: Sequence[Learner], ids: Collection[str]
) -> list[Corrections]:
    """Each learner's corrections, in the learners' order."""
    found: list[Corrections] = [{} for _learner in learners]
    path = out / CORRECTIONS
    rows = _rows(path, CORRECTION_COLUMNS[:3]) if path.is_file() else []
    if rows is None:
        raise CourseError(_("{path} needs the columns learner, exercise and mark.", path=path))
    for line, row in rows:
        who, id = row["learner"], row["exercise"]
        by_id = [k for k, each in enumerate(learners) if each.person and each.person.id == who]
        meant = by_id or [
            k for k, each in enumerate(learners) if " ".join(each.name.split()) == who
        ]
        if len(meant) > 1:
            fault = _("Several learners are called {name}. Give the id instead.", name=who)
        elif not meant:
            fault = _("There is no learner {name}.", name=who)
            fault += suggestion(who, (learner.name for learner in learners))
        elif id not in ids:
            fault = _("There is no exercise called {name}.", name=id) + suggestion(id, ids)
        elif row["mark"] not in ("0", "1"):
            fault = _("The mark must be 0 or 1.")
        else:
            found[meant[0]][id] = row["mark"] == "1", row.get("reason", "")
            continue
        raise CourseError(at_line(path, line, fault))
    return found
