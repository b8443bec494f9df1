"""The first release's chapters lie in learners' workspaces, and must run on today's package."""

import json

import nbformat
from nbclient import NotebookClient


def test_its_chapters_run_to_their_ends(released):
    # One kernel, emptied between chapters, saves importing torch for each.
    sources = []
    for path in sorted(released.glob("workspace/notebooks/*.ipynb")):
        cells = json.loads(path.read_bytes())["cells"]
        sources += ["%reset -f", *("".join(c["source"]) for c in cells if c["cell_type"] == "code")]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    place = {"metadata": {"path": str(released / "workspace/notebooks")}}
    NotebookClient(notebook, kernel_name="python3", timeout=600, resources=place).execute()
    assert sources.count("%reset -f") == 14
    assert all(cell.execution_count for cell in notebook.cells)
