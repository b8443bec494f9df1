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

from course.errors import CourseError
from course.stored_outputs import WIDGET_VIEW, keep_stills

EXPLANATION = "explanation"
CELL_SECONDS = 300
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}

_ANSWER = re.compile(r"^([ \t]*)# BEGIN SOLUTION\n.*?^[ \t]*# END SOLUTION$", re.M | re.S)


def _label(notebook: NotebookNode, role: str, path: Path) -> None:
    """Replace whatever metadata an editor left with the little that the course relies on."""
    course = {"role": role, "chapter": int(path.name[:2])}
    metadata = {"course": course, "kernelspec": KERNEL, "language_info": {"name": "python"}}
    notebook.metadata = nbformat.from_dict(metadata)


def _read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{path} is not a readable notebook: {error}") from None


def _write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def exercise_sheet(solution: Path) -> NotebookNode:
    """The solution without its answers, explanations and outputs."""
    sheet = copy.deepcopy(_read(solution))
    sheet.cells = [cell for cell in sheet.cells if EXPLANATION not in cell.metadata.get("tags", [])]
    for cell in sheet.cells:
        cell.metadata = NotebookNode()
        if cell.cell_type != "code":
            continue
        cell.source = _ANSWER.sub(r"\1raise NotImplementedError  # your code here", cell.source)
        if re.search(r"# (BEGIN|END) SOLUTION", cell.source):
            raise CourseError(
                f"In {solution}, a solution marker has no partner. Put `# BEGIN SOLUTION` and "
                f"`# END SOLUTION` on lines of their own in this cell:\n{cell.source}"
            )
        cell.outputs, cell.execution_count = [], None
    _label(sheet, "exercise", solution)
    return sheet


def stale_sheets(root: Path) -> list[str]:
    """The exercise sheets that are missing, out of date or without a solution. No kernel runs."""
    solutions, sheets = (
        {path.name for path in _notebooks(root / folder)} for folder in ("solutions", "exercises")
    )
    differing = {
        name
        for name in solutions & sheets
        if _read(root / "exercises" / name) != exercise_sheet(root / "solutions" / name)
    }
    return sorted(differing | (solutions ^ sheets))


def _notebooks(folder: Path, chapters: Collection[int] = ()) -> list[Path]:
    paths = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
    return [path for path in paths if not chapters or int(path.name[:2]) in chapters]


def _run(notebook: NotebookNode, path: Path) -> None:
    client = NotebookClient(
        notebook,
        timeout=CELL_SECONDS,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": str(path.parent)}},
    )
    with tempfile.TemporaryDirectory() as scratch:
        try:
            client.execute(env={**os.environ, "COURSE_WORKSPACE": scratch})
        except CellExecutionError as error:
            raise CourseError(f"{path} does not run. Mend this cell:\n{error}") from None


def _tidy_outputs(notebook: NotebookNode) -> None:
    keep_stills(notebook)
    follows_prediction = False
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        # What is still a live view has no picture: a progress bar, say.
        cell.outputs = [out for out in cell.outputs if WIDGET_VIEW not in out.get("data", {})]
        tags = cell.metadata.get("tags")
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if follows_prediction:
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
        follows_prediction = bool(re.search(r"^predict\(", cell.source, re.M))


def build(root: Path, chapters: Collection[int] = ()) -> Iterator[Path]:
    """Rebuild these chapters, or all of them, yielding each file as it is written."""
    for folder, role in (("solutions", "solution"), ("notebooks", "chapter")):
        for path in _notebooks(root / folder, chapters):
            if role == "solution":
                _write(exercise_sheet(path), root / "exercises" / path.name)
                yield root / "exercises" / path.name
            notebook = _read(path)
            _run(notebook, path)
            _tidy_outputs(notebook)
            _label(notebook, role, path)
            _write(notebook, path)
            yield path
