import copy

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course import packs
from course.packs.presenting import present


def test_answers_are_marked_once_and_an_untagged_cell_is_unfolded():
    why = "Why.\n\n<details><summary>More</summary>\n\nMore.\n\n</details>"
    cells = [
        new_code_cell('predict("04-gates")'),
        new_code_cell("gates.shape", metadata={"tags": ["answer"]}),
        new_markdown_cell(why, metadata={"tags": ["answer"]}),
        new_markdown_cell("On we go."),
    ]
    notebook = new_notebook(cells=cells)
    present(notebook, "notebooks", 4, packs.built_in())
    once = copy.deepcopy(notebook)
    present(notebook, "notebooks", 4, packs.built_in())
    assert notebook == once
    marks = [cell.metadata.get("course_answer") for cell in notebook.cells]
    assert marks == [None, None, *[{"prediction": "04-gates"}] * 2, None]
    assert "(../solutions/04_gate_math.ipynb)" in notebook.cells[0].source
    assert notebook.cells[3].source.startswith("<details")
    notebook.cells[3].metadata = {}
    present(notebook, "notebooks", 4, packs.built_in())
    assert notebook.cells[3].source == why


def test_a_prediction_and_its_answer_are_a_slide_of_their_own():
    text, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    cells = [text("Look."), code("x"), code('predict("04-gates")')]
    cells += [code("y", metadata={"tags": ["answer"]}), code("a"), code("b"), code("c")]
    notebook = nbformat.v4.new_notebook(cells=cells)
    present(notebook, "notebooks", 4, packs.built_in())
    kinds = [cell.metadata.get("slideshow", {}).get("slide_type") for cell in notebook.cells]
    assert kinds == ["skip", "slide", None, "slide", None, "slide", None, "slide"]
