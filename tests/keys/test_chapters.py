"""What must hold for every chapter, its predictions and its stored notebooks."""

import json
import re

import pytest

from course import packs
from course.catalog import CHAPTERS
from course.checking import ShapePrediction
from course.packs import keys, verifying
from tests import material

FOLDERS = {"notebooks": "chapter", "exercises": "exercise", "solutions": "solution"}
every_chapter = pytest.mark.parametrize(
    "chapter", CHAPTERS.values(), ids=lambda chapter: f"ch{chapter.number:02}"
)


@every_chapter
def test_each_prediction_agrees_with_the_cells_that_answer_it(chapter):
    assert list(verifying.prediction_faults(packs.built_in(), chapter.number)) == []
    assert all(each.id.startswith(f"{chapter.number:02}-") for each in chapter.predictions)


@every_chapter
def test_its_key_finds_sections_by_cell_id_and_repeats_no_title(chapter):
    key = keys.run(packs.built_in().key_files[chapter.number])
    assert all(isinstance(m.section, str) for each in key.EXERCISES for m in each.mistakes)
    assert not any(exercise.title for exercise in key.EXERCISES)
    shapes = [each.shape for each in chapter.predictions if isinstance(each, ShapePrediction)]
    assert all(axis == axis.strip() for shape in shapes for axis in dict(shape))


@every_chapter
def test_it_has_enough_to_do(chapter):
    exercises, predictions = {0: (1, 1), 13: (5, 4), 16: (5, 4)}.get(chapter.number, (7, 4))
    assert len(chapter.exercises) >= exercises
    assert len(chapter.predictions) >= predictions
    if chapter.number:
        assert {exercise.kind for exercise in chapter.exercises} == {"write", "predict", "repair"}
    core = sum(exercise.core for exercise in chapter.exercises)
    assert core in {0: (1,), 16: (3, 4, 5)}.get(chapter.number, (3, 4))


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
    tags = [cell["metadata"].get("tags", []) for cell in cells if cell["outputs"]]
    assert not any("nbval-check-output" in each for each in tags)
    assert sum("nbval-ignore-output" in each for each in tags) < len(tags) * 2 / 3


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_notebook_is_in_the_catalogue_and_its_links_lead_somewhere(folder):
    paths = sorted((material.ROOT / folder).glob("*.ipynb"))
    assert [path.name for path in paths] == [chapter.notebook for chapter in CHAPTERS.values()]
    for path in paths:
        cells = json.loads(path.read_bytes())["cells"]
        text = "\n".join(material.source(c) for c in cells if c["cell_type"] == "markdown")
        for target in re.findall(r"\]\((?!https?:)([\w./]+\.\w+)[#)]", text):
            # A workspace holds notebooks, and the pages in docs/ that they link to.
            assert (
                re.fullmatch(r".*\.ipynb|\.\./docs/.*\.md", target)
                and (path.parent / target).exists()
            ), (path, target)
