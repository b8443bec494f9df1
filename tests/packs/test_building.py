import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course.errors import CourseError
from course.packs import building as authoring
from tests.material import ROOT

NAME = "00_start_here.ipynb"


@pytest.fixture
def checkout(tmp_path):
    for folder in ("solutions", "exercises"):
        (tmp_path / folder).mkdir()
        shutil.copy(ROOT / folder / NAME, tmp_path / folder)
    return tmp_path


def rewrite(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_the_shipped_sheets_are_up_to_date():
    assert authoring.stale_sheets(ROOT) == []


def test_a_sheet_has_no_answer_explanation_or_output(checkout):
    sheet = authoring.exercise_sheet(checkout / "solutions" / NAME)
    text = nbformat.writes(sheet)
    assert "raise NotImplementedError" in text
    assert not any(secret in text for secret in ("x[:, -1, 0]", "**Why.**", "strict_checks"))
    assert not any(cell.get("outputs") for cell in sheet.cells)


def test_an_edited_solution_or_an_orphan_makes_a_sheet_stale(checkout):
    assert authoring.stale_sheets(checkout) == []
    rewrite(checkout / "solutions" / NAME, "Your first check", "A new title")
    shutil.copy(checkout / "exercises" / NAME, checkout / "exercises/99_orphan.ipynb")
    assert authoring.stale_sheets(checkout) == [NAME, "99_orphan.ipynb"]


def test_a_marker_without_its_partner_is_refused(checkout):
    rewrite(checkout / "solutions" / NAME, "# END SOLUTION", "")
    with pytest.raises(CourseError, match="has no partner"):
        authoring.exercise_sheet(checkout / "solutions" / NAME)


def test_nbval_fails_a_wrong_solution(checkout):
    rewrite(checkout / "solutions" / NAME, "return x[:, -1, 0]", "return x[:, 0, 0]")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "solutions"]
    run = subprocess.run(command, cwd=checkout, capture_output=True)
    assert run.returncode == 1
    assert b"is not right yet" in run.stdout and b"1 failed" in run.stdout


def test_build_stores_stills_and_collapses_the_answer_to_a_prediction(tmp_path):
    sources = [
        "from course import predict\nfrom course.widgets.gates import gate_explorer",
        'predict("04-gates")',
        "(3, 20)",
        "gate_explorer()",
    ]
    path = tmp_path / "notebooks/04_small.ipynb"
    path.parent.mkdir()
    nbformat.write(new_notebook(cells=list(map(new_code_cell, sources))), path)
    assert list(authoring.build(tmp_path)) == [path]
    built = nbformat.read(path, as_version=4)
    assert [cell.metadata.get("collapsed") for cell in built.cells] == [None, None, True, None]
    assert set(built.cells[3].outputs[0].data) == {"text/plain", "image/svg+xml"}
    assert built.metadata.course == {"role": "chapter", "chapter": 4}
