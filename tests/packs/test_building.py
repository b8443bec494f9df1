"""Any pack gets the checks that the built-in one does, and its author is told where to look."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from course import packs
from course.errors import CourseError
from course.packs import Pack, building, mutating, scaffolding
from tests.grading.handing_in import grade, grades, notebook, write
from tests.material import ROOT

NAME = "01_first_steps.ipynb"
KEY, SOLUTION, LESSON = (
    "solutions/keys/ch01_first_steps.py",
    f"solutions/{NAME}",
    f"notebooks/{NAME}",
)


def rewrite(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def build(folder):
    return list(building.build(Pack(folder), run=False))


def test_the_shipped_notebooks_are_up_to_date():
    assert building.stale(packs.built_in()) == []


def test_a_new_pack_is_built_and_is_never_written_over(folder):
    building.check(Pack(folder))
    assert Pack(folder).exercises["first_step"].title == "The first step"
    with pytest.raises(CourseError, match="not an empty folder"):
        scaffolding.new_pack(folder)


def test_a_sheet_has_no_answer_explanation_or_output(folder):
    sheet = building.exercise_sheet(Pack(folder), 1)
    text = nbformat.writes(sheet)
    assert "raise NotImplementedError" in text
    assert not any(secret in text for secret in ("x[:, 0]", "**Why.**", "strict_checks"))
    assert not any(cell.get("outputs") for cell in sheet.cells)


def test_an_edited_solution_makes_a_sheet_stale_and_an_orphan_is_refused(folder):
    rewrite(folder / SOLUTION, "The first step", "A new title")
    with pytest.raises(CourseError, match=f"Out of date: exercises/{NAME}"):
        building.check(Pack(folder))
    shutil.copy(folder / SOLUTION, folder / "exercises/99_orphan.ipynb")
    with pytest.raises(CourseError, match="99_orphan.ipynb has no key"):
        build(folder)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("course.toml", "format = 1", "format = 2", r"course.toml, line 1: .*newer release"),
        ("course.toml", "title", "titel", r"course.toml, line 2: .*Did you mean 'title'"),
        ("course.toml", '"My course"', "My course", r"course.toml is not valid TOML.*line 2"),
        ("course.toml", '"My course"', "3", r"course.toml, line 2: `title` must be text"),
        (KEY, 'kind="write",', 'kind="write"', r"steps.py, line 17: SyntaxError"),
        (KEY, 'axes("B T F")', 'axis("B T F")', r"steps.py, line 19: NameError"),
        (KEY, 'kind="write",', "", r"steps.py, line 15: .*needs `kind`"),
        (KEY, "EXERCISES =", "EXERCISE =", r"steps.py, line 1: `EXERCISES` must be a list"),
        (KEY, 'randn("B T F")', 'randn("B T Q")', r"steps.py, line \d+: There is no Q"),
        (KEY, "draw.randn", "draw.rand", r"steps.py, line 20: AttributeError"),
        (KEY, "x: x[:, 0],", "x: x[99],", r"line 16: The oracle of `first_step` raised"),
        (KEY, "x: x[0],", "x: x[:, 0],", r"line 16: .*`first-sample` passes every case"),
        (KEY, "x: x[:, :1],", "x: x[0],", r"`axis-kept` is taken for `first-sample`"),
        (KEY, '"indexing"', '"gone"', r"points to 'gone'"),
        (KEY, '"B F"}', '"T F"}', r"does not have the axes `T F`"),
        (KEY, "core=True,", "", r"must end in `\(core\)` exactly when"),
        (KEY, '"F": "an', '"T": "an', r"line 7: `01-one-step`: .*must print its answer"),
        (SOLUTION, "return x[:, 0]", "return x[:, -1]", r"The solution does not pass"),
        (SOLUTION, "# END SOLUTION", "", r"has no partner"),
        (SOLUTION, " SOLUTION", "", r"The sheet must not hold the answer"),
        (SOLUTION, '"[[1, 2]]', '"[[3, 4]]', r"worked case in its statement is wrong"),
        (SOLUTION, '"check(first_step)', '"pass', r"EXERCISES holds"),
        (LESSON, 'predict(\\"01', 'print(\\"01', r"never asks it"),
    ],
)
def test_a_fault_is_told_with_its_file_and_line(folder, file, old, new, message):
    rewrite(folder / file, old, new)
    with pytest.raises(CourseError, match=message):
        build(folder)


def test_a_public_half_that_holds_the_oracle_is_refused(folder):
    rewrite(folder / KEY, "FIRST_STEP =", "right = lambda x: x[:, 0]\nFIRST_STEP =")
    rewrite(
        folder / KEY,
        "oracle=lambda x: x[:, 0],",
        "oracle=right, observe=lambda f, i: [f(i['x']), right][0],",
    )
    with pytest.raises(CourseError, match="must not use the oracle"):
        build(folder)


def test_a_mistake_follows_its_cell_when_sections_are_renumbered(folder):
    rewrite(folder / LESSON, "## 1. Picking", "## 7. Picking")
    assert {mistake.section for mistake in Pack(folder).exercises["first_step"].mistakes} == {7}


def test_only_the_chapter_that_is_asked_for_is_loaded():
    pack = Pack(ROOT)
    assert pack.exercise("make_windows").chapter == 7 and pack.prediction("07-count")
    assert list(pack._chapters) == [7]


def test_a_pack_of_ones_own_is_graded_and_a_missing_sheet_is_an_error(folder, tmp_path):
    answers = {"Ana": "x[:, 0]", "Ben": "x[0]"}
    files = {
        f"{who}.ipynb": notebook(f"def first_step(x): return {a}") for who, a in answers.items()
    }
    files["Ben/course.toml"] = b"never read"
    grade(write(tmp_path / "in", files), tmp_path / "out", pack=Pack(folder))
    assert [row["total"] for row in grades(tmp_path / "out").values()] == ["1", "0"]
    assert "1 of 2: first sample" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    (folder / "exercises" / NAME).unlink()
    with pytest.raises(CourseError, match=f"{NAME} is missing"):
        grade(tmp_path / "in", tmp_path / "out", pack=Pack(folder))


def test_the_mutation_run_finds_what_no_case_tries(folder):
    rewrite(folder / SOLUTION, "return x[:, 0]", "return x[:, 0].clamp(max=9)")
    [run] = mutating.mutate(Pack(folder), 1)
    assert "return x[:, 0].clamp(max=8)" in run.unexplained
    assert not any(re.search(r"x\[:, -?1\]", label) for label in run.survivors)


def test_nbval_fails_a_wrong_solution_and_a_changed_output(folder, monkeypatch):
    rewrite(folder / SOLUTION, "return x[:, 0]", "return x[:, 1]")
    rewrite(folder / LESSON, "torch.Size([2, 3])", "torch.Size([2, 4])")
    monkeypatch.setenv("COURSE_PACK", str(folder))
    shutil.copy(ROOT / "conftest.py", folder)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", SOLUTION, LESSON]
    run = subprocess.run(command, cwd=folder, capture_output=True)
    assert b"is not right yet" in run.stdout and b"2 failed" in run.stdout


def test_the_build_stores_a_widgets_still_picture(folder):
    lesson = nbformat.read(folder / LESSON, as_version=4)
    drawn = "from course.widgets.gates import gate_explorer\ngate_explorer()"
    lesson.cells.append(nbformat.v4.new_code_cell(drawn))
    building.execute(lesson, folder / LESSON, Pack(folder))
    assert set(lesson.cells[-1].outputs[0].data) == {"text/plain", "image/svg+xml"}


def test_the_authors_guide_is_true_when_followed(folder):
    guide = (ROOT / "docs/authors.md").read_text(encoding="utf-8")
    blocks = re.findall(r"(?ms)^(```+)(?:python|markdown)\n(.*?)\n\1$", guide)
    key, statement, answer = [text for _, text in blocks[:3]]
    rewrite(folder / KEY, "EXERCISES = [FIRST_STEP]", key)
    solution = nbformat.read(folder / SOLUTION, as_version=4)
    solution.cells[-1:-1] = (
        nbformat.v4.new_markdown_cell(statement),
        nbformat.v4.new_code_cell(answer),
    )
    nbformat.write(solution, folder / SOLUTION)
    build(folder)
    assert Pack(folder).exercises["daily_means"].title == "One average for each day"
