import nbformat
from nbclient import NotebookClient

from course.catalog import CHAPTERS, EXERCISES
from course.workspace import progress
from tests import material


def test_every_untouched_sheet_runs_to_its_end_and_passes_nothing(workspace):
    # One kernel, emptied between sheets, saves importing torch once a chapter.
    notebook = nbformat.v4.new_notebook()
    for chapter in CHAPTERS.values():
        sources = map(material.source, material.code_cells(material.read("exercises", chapter)))
        notebook.cells += map(nbformat.v4.new_code_cell, ["%reset -f", *sources])
    NotebookClient(notebook, kernel_name="python3", timeout=300).execute()
    shown = "\n".join(map(material.printed, notebook.cells))
    for id, exercise in EXERCISES.items():
        assert f"`{id}` is not {'right yet' if exercise.kind == 'repair' else 'attempted'}" in shown
    assert not any(entry["passed"] for entry in progress.read(workspace)["exercises"].values())
