"""What must hold for every chapter, its predictions and its stored notebooks."""

import json
import re

import pytest

from course.catalog import CHAPTERS, PREDICTIONS
from course.checking import ChoicePrediction, NumberPrediction, ShapePrediction
from tests import material

FOLDERS = {"notebooks": "chapter", "exercises": "exercise", "solutions": "solution"}
every_chapter = pytest.mark.parametrize(
    "chapter", CHAPTERS.values(), ids=lambda chapter: f"ch{chapter.number:02}"
)


@pytest.mark.parametrize("prediction", PREDICTIONS.values(), ids=lambda p: f"ch{p.id}")
def test_a_prediction_takes_its_answer_and_explains_each_slip(prediction):
    assert prediction.judge(prediction.answer).passed
    is_choice = isinstance(prediction, ChoicePrediction)
    for wrong, cause in (prediction.choices if is_choice else prediction.slips).items():
        if wrong != prediction.answer:
            reply = prediction.judge(wrong)
            assert not reply.passed
            assert cause and cause in reply.why


@every_chapter
def test_each_prediction_is_answered_by_the_next_cell_which_is_stored_collapsed(chapter):
    cells = material.code_cells(material.read("notebooks", chapter))
    asked = {
        match[1]: following
        for cell, following in zip(cells, cells[1:])
        if (match := re.search(r'(?m)^predict\("(.+)"\)', material.source(cell)))
    }
    assert list(asked) == [prediction.id for prediction in chapter.predictions]
    for id, cell in asked.items():
        prediction, shown = PREDICTIONS[id], material.printed(cell)
        assert id.startswith(f"{chapter.number:02}-")
        assert shown and cell["metadata"]["jupyter"]["outputs_hidden"]
        if isinstance(prediction, ShapePrediction):
            sizes = ", ".join("None" if size < 0 else str(size) for size in prediction.numbers)
            assert re.search(rf"[(\[]{sizes},?[)\]]", re.sub(r"[\w*+-]+=", "", shown)), id
        if isinstance(prediction, NumberPrediction):
            assert re.search(rf"\b({prediction.number}|{prediction.number:,})\b", shown), id


@every_chapter
def test_it_has_enough_to_do(chapter):
    exercises, predictions = {0: (1, 1), 13: (5, 4)}.get(chapter.number, (7, 4))
    assert len(chapter.exercises) >= exercises
    assert len(chapter.predictions) >= predictions
    if chapter.number:
        assert {exercise.kind for exercise in chapter.exercises} == {"write", "predict", "repair"}


@every_chapter
def test_the_solution_is_strict_and_checks_every_exercise_in_order(chapter):
    solution, sheet = (
        "\n".join(map(material.source, material.code_cells(material.read(folder, chapter))))
        for folder in ("solutions", "exercises")
    )
    assert solution.index("strict_checks()") < solution.index("\ncheck(")
    assert "strict_checks" not in sheet
    for text in (solution, sheet):
        assert re.findall(r"(?m)^check\((\w+)\)", text) == [e.id for e in chapter.exercises]


@every_chapter
@pytest.mark.parametrize("folder", FOLDERS)
def test_stored_notebooks_are_small_and_clean(folder, chapter):
    notebook = material.read(folder, chapter)
    text = json.dumps(notebook)
    assert notebook["metadata"]["course"] == {"role": FOLDERS[folder], "chapter": chapter.number}
    assert (material.ROOT / folder / chapter.notebook).stat().st_size < 500_000
    assert "vnd.jupyter.widget" not in text
    assert '"stderr"' not in text
    assert not re.search(r"site-packages|ipykernel_\d|[\s\"'(]/(tmp|home|root|work|Users)/", text)


@every_chapter
def test_a_chapter_stores_a_picture_and_has_outputs_that_nbval_compares(chapter):
    cells = material.code_cells(material.read("notebooks", chapter))
    widgets = [cell for cell in cells if re.search(r"_explorer\(", material.source(cell))]
    assert widgets
    assert all("image/svg+xml" in cell["outputs"][-1]["data"] for cell in widgets)
    assert any("nbval-check-output" in cell["metadata"].get("tags", []) for cell in cells)


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_notebook_is_in_the_catalogue_and_its_links_lead_somewhere(folder):
    paths = sorted((material.ROOT / folder).glob("*.ipynb"))
    assert [path.name for path in paths] == [chapter.notebook for chapter in CHAPTERS.values()]
    for path in paths:
        cells = json.loads(path.read_bytes())["cells"]
        text = "\n".join(material.source(c) for c in cells if c["cell_type"] == "markdown")
        for target in re.findall(r"\]\((?!https?:)([\w./]+\.\w+)[#)]", text):
            # A workspace holds notebooks and nothing else.
            assert target.endswith(".ipynb") and (path.parent / target).exists(), (path, target)
