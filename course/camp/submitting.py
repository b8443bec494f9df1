"""`course submit`: a learner's answers in one small zip that says whose they are."""

import io
import json
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from course.errors import CourseError
from course.grading.files import Entry, on_disk
from course.grading.layout import LABEL, LABEL_FORMAT
from course.grading.limits import Limits
from course.grading.notebooks import Notebook, read_work
from course.grading.runner import Runner
from course.grading.sheets import Sheets
from course.language import _
from course.packs import Pack
from course.workspace import progress
from course.workspace.settings import write_whole


def _without_outputs(path: Path) -> str:
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        cell.pop("attachments", None)
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    notebook.get("metadata", {}).pop("widgets", None)
    return json.dumps(notebook, indent=1)


def _own_files(folder: Path) -> list[Entry]:
    """Not a zip, which would be an earlier hand-in."""
    return [entry for entry in on_disk(folder).entries() if not entry.is_zip]


def _statuses(notebooks: list[Notebook], sheets: Sheets, ids: Collection[str]) -> dict[str, str]:
    """What the grader will make of the saved notebooks."""
    with closing(Runner([], {"imports": [], "keys": []}, Limits())) as runner:
        from course.grading import marking  # imports torch, as the runner is doing

        marker, results = marking.Marker(sheets), []
        for notebook in notebooks:
            found = (sheets.pack.exercise(id) for id in ids if id in notebook.words)
            if exercises := [exercise for exercise in found if exercise]:
                results.append((notebook, marker.mark(notebook, exercises, runner)))
    return {id: mark.status for id, mark in marking.best_marks(results).items() if mark.merit[0]}


def _warnings(
    folder: Path, saved: list[Path], statuses: dict[str, str], ids: list[str]
) -> Iterator[str]:
    passed = [id for id in ids if statuses.get(id) == "passed"]
    yield _("Answers that pass: {count} of {all}.", count=len(passed), all=len(ids))
    if failing := [id for id in ids if statuses.get(id) == "failed"]:
        yield _("These will not pass: {names}.", names=", ".join(failing))
    if (untried := [id for id in ids if id not in statuses]) and len(untried) <= 20:
        yield _("These are not attempted: {names}.", names=", ".join(untried))
    try:
        checked = progress.read(folder)["exercises"]
    except CourseError:
        return
    if lost := [id for id in ids if checked.get(id, {}).get("passed") and id not in passed]:
        yield _(
            "These passed when you checked them, but not as they are saved: {names}. Save every "
            "notebook (File ▸ Save All), and hand in again.",
            names=", ".join(lost),
        )
    elif checked and (folder / progress.FILE_NAME).stat().st_mtime > max(
        p.stat().st_mtime for p in saved
    ):
        yield _(
            "You have worked since you last saved a sheet. If you changed an answer, save every "
            "notebook (File ▸ Save All), and hand in again."
        )


def submit(
    folder: Path, id: str, out: Path | None, pack: Pack, set_ids: Collection[str] = ()
) -> Iterator[str]:
    """Write the zip, and yield what its learner should know. The first line is its path."""
    id = " ".join(id.split())
    if not id or len(id) > 100 or not id.isprintable():
        raise CourseError(_("Give the id that your instructor knows you by, such as 2026001."))
    out = out or folder / re.sub(r"[^\w.@-]", "_", f"hand-in-{id}.zip")
    if out.suffix.lower() != ".zip":
        raise CourseError(_("The name of the file must end in .zip."))
    if out.exists() and not (zipfile.is_zipfile(out) and zipfile.Path(out, LABEL).exists()):
        raise CourseError(_("{path} is not an earlier hand-in. Choose another name.", path=out))
    sheets = Sheets(pack)
    work = read_work(_own_files(folder), sheets)
    # An exam's paper names no exercise of the course, but has the role of a sheet.
    chosen = [
        n for n in work.notebooks if n.role == "exercise" or n.words & sheets.chapter_of.keys()
    ]
    if not chosen:
        raise CourseError(_("{path} holds no exercise sheet.", path=folder))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(LABEL, json.dumps({"format": LABEL_FORMAT, "id": id}))
        for notebook in chosen:
            archive.writestr(str(notebook.path), _without_outputs(folder / notebook.path))
    write_whole(out, packed.getvalue())
    yield str(out)
    yield _("It carries the id {id}, and these notebooks as they were last saved:", id=id)
    yield from (f"  {notebook.path}" for notebook in chosen)
    yield from work.problems
    if pack.key_files:
        ids = [each for each in sheets.chapter_of if each in (set_ids or [each])]
        saved = [folder / notebook.path for notebook in chosen]
        yield from _warnings(folder, saved, _statuses(chosen, sheets, ids), ids)
