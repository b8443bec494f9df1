"""What the build adds to a notebook for its reader. Doing it twice changes nothing.

In JupyterLab, the extension in course/workspace/labextensions covers each cell that has
`course_answer` metadata. Any other viewer gets folded cells instead.
"""

import re

from nbformat import NotebookNode, from_dict

from course.language import _, later
from course.packs.pack import Pack
from course.workspace.links import NAVIGATION, SEPARATOR

ANSWER = "answer"

_TABS = {
    "notebooks": later("Chapter"),
    "exercises": later("Exercises"),
    "solutions": later("Solutions"),
}
_PAGES = {
    "docs/cheat-sheet.md": later("Cheat sheet"),
    "docs/glossary.md": later("Glossary"),
    "docs/errors.md": later("Error index"),
}
_CODE_CELLS_ON_A_SLIDE = 2
ASKS = re.compile(r"""(?m)^predict\(["'](.+?)["']""")
_FOLD = '<details class="course-answer"><summary>{}</summary>\n\n{}\n\n</details>'
_FOLDED = re.compile(_FOLD.format(".*?", "(.*)") + r"(.*)", re.S)


def unfolded(source: str) -> str:
    """A markdown cell as its author wrote it."""
    return _FOLDED.sub(r"\1\2", source, count=1)


def _hide_answers(notebook: NotebookNode) -> None:
    prediction = None
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = unfolded(cell.source)
        if ANSWER not in cell.metadata.get("tags", []):
            asked = ASKS.search(cell.source) if cell.cell_type == "code" else None
            prediction = asked and asked[1]
        elif prediction:
            cell.metadata.course_answer = {"prediction": prediction}
            if cell.cell_type == "code":
                folded = {"source_hidden": True, "outputs_hidden": True}
                cell.metadata.update(collapsed=True, jupyter=folded)
            else:
                cell.source = _FOLD.format(_("Answer"), cell.source)


def _mark_slides(notebook: NotebookNode) -> None:
    """A slide is a text and the code under it, or a prediction and its hidden answer."""
    code_cells, after_answer = 0, False
    for cell in notebook.cells:
        is_code, answers = cell.cell_type == "code", "course_answer" in cell.metadata
        is_full = code_cells >= _CODE_CELLS_ON_A_SLIDE or after_answer
        if not answers and (is_full or not is_code or ASKS.search(cell.source)):
            kind = "skip" if cell.id == NAVIGATION else "slide"
            cell.metadata.slideshow, code_cells = {"slide_type": kind}, 0
        code_cells, after_answer = code_cells + is_code, answers


def _navigation(folder: str, number: int, pack: Pack) -> NotebookNode:
    links = [
        f"**{_(label)}**" if each == folder else f"[{_(label)}](../{each}/{pack.notebook(number)})"
        for each, label in _TABS.items()
    ]
    links += [f"[{_(label)}](../{p})" for p, label in _PAGES.items() if (pack.folder / p).is_file()]
    source = SEPARATOR.join(links)
    return from_dict({"cell_type": "markdown", "id": NAVIGATION, "metadata": {}, "source": source})


def present(notebook: NotebookNode, folder: str, number: int, pack: Pack) -> None:
    _hide_answers(notebook)
    written = [cell for cell in notebook.cells if cell.get("id") != NAVIGATION]
    notebook.cells = [_navigation(folder, number, pack), *written]
    if folder == "notebooks":
        _mark_slides(notebook)
    notebook.metadata.course_labels = {
        "tab": _(_TABS[folder]),
        "hidden": _("The answer is hidden until you commit to your prediction."),
        "show": _("Show the answer"),
    }
