"""`course build`: cut the exercise sheets from the solutions, and refresh the stored outputs."""

import copy
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from course import language
from course.errors import CourseError
from course.language import _
from course.packs import cells, presenting, verifying
from course.packs.pack import KEYS, Pack
from course.workspace import ROLES
from course.workspace.settings import write_whole
from course.workspace.stored_outputs import WIDGET_VIEW, keep_stills

EXPLANATION = "explanation"
CELL_SECONDS = 600
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}

_ANSWER = re.compile(r"^([ \t]*)# BEGIN SOLUTION\n.*?^[ \t]*# END SOLUTION$", re.M | re.S)


def load(path: Path) -> NotebookNode:
    cells.read(path)  # says what is wrong with a missing or damaged file
    return nbformat.read(path, as_version=4)


def read(pack: Pack, folder: str, number: int) -> NotebookNode:
    return load(pack.folder / folder / pack.notebook(number))


def as_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def _write(notebook: NotebookNode, path: Path) -> Path:
    write_whole(path, as_bytes(notebook))
    return path


def finished(source: NotebookNode, pack: Pack, folder: str, number: int) -> NotebookNode:
    """A copy with, in place of whatever metadata an editor left, what the course relies on."""
    notebook = copy.deepcopy(source)
    course = {"role": ROLES[folder], "chapter": number}
    course |= {"language": language.current()} if language.current() != "en" else {}
    metadata = {"course": course, "kernelspec": KERNEL, "language_info": {"name": "python"}}
    notebook.metadata = nbformat.from_dict(metadata)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
    presenting.present(notebook, folder, number, pack)
    return notebook


def cut_answers(solution: NotebookNode, path: Path) -> None:
    """Turn a solution into its sheet: take out the answers, explanations and outputs."""
    solution.cells = [c for c in solution.cells if EXPLANATION not in c.metadata.get("tags", [])]
    stub = "raise NotImplementedError  # " + _("your code here")
    for cell in solution.cells:
        cell.metadata = NotebookNode()
        if cell.cell_type != "code":
            continue
        cell.source = _ANSWER.sub(lambda answer: answer[1] + stub, cell.source)
        if re.search(r"# (BEGIN|END) SOLUTION", cell.source):
            message = _(
                "In {path}, a solution marker has no partner. Put `# BEGIN SOLUTION` and "
                "`# END SOLUTION` on lines of their own in this cell:",
                path=path,
            )
            raise CourseError(f"{message}\n{cell.source}")
        cell.outputs, cell.execution_count = [], None


def exercise_sheet(pack: Pack, number: int) -> NotebookNode:
    sheet = read(pack, "solutions", number)
    cut_answers(sheet, pack.folder / "solutions" / pack.notebook(number))
    return finished(sheet, pack, "exercises", number)


def stale(pack: Pack, chapters: Collection[int] = ()) -> list[str]:
    """The notebooks that a build would change in more than their outputs. No kernel runs."""
    found = []
    for number in chapters or pack.notebooks:
        for folder in ROLES:
            path = pack.folder / folder / pack.notebook(number)
            stored = read(pack, folder, number) if folder != "exercises" or path.exists() else None
            if stored is None or stored != (
                exercise_sheet(pack, number)
                if folder == "exercises"
                else finished(stored, pack, folder, number)
            ):
                found.append(f"{folder}/{path.name}")
    return found


def _refuse_orphans(pack: Pack) -> None:
    for path in sorted(p for folder in ROLES for p in (pack.folder / folder).glob("[0-9][0-9]_*")):
        if path.suffix == ".ipynb" and path.name not in pack.notebooks.values():
            key = KEYS / f"ch{path.stem}.py"
            raise CourseError(_("{path} has no key. Add {key}, or delete it.", path=path, key=key))


def _refuse(faults: Iterator[str]) -> None:
    if text := "\n\n".join(faults):
        raise CourseError(text)


def execute(notebook: NotebookNode, path: Path, pack: Pack) -> None:
    path.parent.mkdir(exist_ok=True)
    client = NotebookClient(
        notebook,
        timeout=CELL_SECONDS,
        startup_timeout=CELL_SECONDS,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
        resources={"metadata": {"path": str(path.parent)}},
    )
    with tempfile.TemporaryDirectory() as scratch:
        places = {"COURSE_WORKSPACE": scratch, "COURSE_PACK": str(pack.folder)}
        places["COURSE_LANG"] = language.current()
        try:
            client.execute(env={"OMP_NUM_THREADS": "1", **os.environ, **places})
        except CellExecutionError as error:
            message = _("{path} does not run. Fix this cell:", path=path)
            raise CourseError(f"{message}\n{error}") from None
    keep_stills(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # What is still a live view has no picture: a progress bar, say.
            cell.outputs = [out for out in cell.outputs if WIDGET_VIEW not in out.get("data", {})]


def build(pack: Pack, chapters: Collection[int] = (), run: bool = True) -> Iterator[Path]:
    """Rebuild and check these chapters, or all of them, yielding each file as it is written."""
    if not chapters:
        _refuse_orphans(pack)
    for number in chapters or pack.notebooks:
        name = pack.notebook(number)
        yield _write(exercise_sheet(pack, number), pack.folder / "exercises" / name)
        _refuse(verifying.exercise_faults(pack, number))
        for folder in ("solutions", "notebooks"):
            notebook, path = read(pack, folder, number), pack.folder / folder / name
            if run:
                execute(notebook, path, pack)
            yield _write(finished(notebook, pack, folder, number), path)
        _refuse(verifying.prediction_faults(pack, number))


def check(pack: Pack, chapters: Collection[int] = ()) -> None:
    """Raise unless the chapters are built and their keys are sound. No kernel runs."""
    if not chapters:
        _refuse_orphans(pack)
    if names := stale(pack, chapters):
        raise CourseError(_("Out of date: {names}. Run `course build`.", names=", ".join(names)))
    for number in chapters or pack.notebooks:
        _refuse(verifying.exercise_faults(pack, number))
        _refuse(verifying.prediction_faults(pack, number))
