"""What the build adds to a notebook for its reader. Doing it twice changes nothing."""

from nbformat import NotebookNode

from course.packs.pack import Pack

ANSWER = "answer"


def present(notebook: NotebookNode, role: str, number: int, pack: Pack) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "code" and ANSWER in cell.metadata.get("tags", []):
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
