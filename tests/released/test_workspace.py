"""A real workspace of the first release, as its learner left it, meets today's course."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from course import check, predict
from course import workspace as workspaces
from course.learner.overview import Overview
from course.workspace import progress, settings, updating
from tests.material import ROOT

TOUR, TOUR_SHEET = "notebooks/00_start_here.ipynb", "exercises/00_start_here.ipynb"
CHAPTER, SHEET = "notebooks/04_gate_math.ipynb", "exercises/07_sliding_windows.ipynb"
TOUR_ANSWER = "def latest_rentals(x):\n    return x[:, -1, 0]\n\n\ncheck(latest_rentals)"
ANSWER = """def make_windows(series, steps):
    return cut(series, steps), series[steps:]

check(make_windows)"""
HELPER = "def cut(s, n):\n    return torch.stack([s[k : k + n] for k in range(len(s) - n)])"


@pytest.fixture
def old(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("files.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("COURSE_WORKSPACE", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


def rewrite(path, containing, source=None, then=None):
    notebook = nbformat.read(path, as_version=4)
    index = next(k for k, cell in enumerate(notebook.cells) if containing in cell.source)
    notebook.cells[index].source = source or notebook.cells[index].source
    notebook.cells[index + 1 : index + 1] = [then] if then else []
    nbformat.write(notebook, path)


def sources(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]


@pytest.fixture
def worked(old):
    rewrite(old / TOUR, "def latest_rentals", TOUR_ANSWER)
    rewrite(old / SHEET, "def make_windows", ANSWER)
    rewrite(old / SHEET, "from course import", then=new_code_cell(HELPER))
    rewrite(
        old / CHAPTER, "import torch", "import torch  # 我的", then=new_markdown_cell("My note")
    )
    return old


def test_its_progress_opens_whole_and_survives_a_write(old, capsys):
    before = json.loads((old / progress.FILE_NAME).read_bytes())
    assert Overview(old).headline.startswith("1 of")
    predict("07-count")
    assert "✗ Not quite" in capsys.readouterr().out
    predict("04-gates", "(B, 4H)")
    after = progress.read(old)
    assert all(before[part].items() <= after[part].items() for part in progress.SECTIONS)


def test_start_updates_what_was_only_run_and_names_the_rest(worked):
    ran = worked / "notebooks/05_loops_and_decoders.ipynb"
    rewrite(ran, "import torch", then=new_code_cell(""))
    before = {name: (worked / name).read_bytes() for name in (TOUR, CHAPTER, SHEET)}
    assert sorted(workspaces.prepare(worked).waiting) == sorted(before)
    assert before == {name: (worked / name).read_bytes() for name in before}
    assert sources(ran) == sources(ROOT / "notebooks" / ran.name)


def test_one_made_without_solutions_stays_so(old):
    shutil.rmtree(old / "solutions")
    workspaces.start(old)
    assert not (old / "solutions").exists()


def test_a_script_can_make_and_reset_a_workspace_as_it_did(tmp_path):
    place = tmp_path / "ben"
    added = workspaces.start(place, False)
    assert {place / CHAPTER, place / SHEET} <= set(added) and all(path.is_file() for path in added)
    assert not (place / "solutions").exists()
    assert workspaces.start(place, solutions=False) == []

    (place / SHEET).write_text("my work")
    backup = workspaces.new_backup(place, chapter=7)
    restored = workspaces.restore(place, Path(SHEET).name, backup)
    assert restored == [place / "notebooks" / Path(SHEET).name, place / SHEET]
    assert backup.name.startswith("07-") and (backup / SHEET).read_text() == "my work"


def assert_is_up_to_date(place):
    for name, added in ((TOUR, []), (CHAPTER, ["import torch  # 我的", "My note"])):
        ours = [text for text in sources(ROOT / name) if not re.search("import torch|ipynb", text)]
        assert set(ours) <= set(sources(place / name))
        assert all(sources(place / name).count(text) == 1 for text in added)
    for name, id, answer in (
        (TOUR_SHEET, "latest_rentals", TOUR_ANSWER),
        (SHEET, "make_windows", ANSWER),
    ):
        notebook, names = nbformat.read(place / name, as_version=4), {}
        nbformat.validate(notebook)
        assert [cell.source for cell in notebook.cells if f"def {id}(" in cell.source] == [answer]
        for cell in notebook.cells:
            if cell.cell_type == "code" and id not in names:
                exec(cell.source.replace("\ncheck(", "\n#"), names)
        assert check(names[id]).passed
    assert workspaces.prepare(place).waiting == []


def test_update_keeps_answers_added_cells_marks_and_a_backup(worked):
    before = {name: (worked / name).read_bytes() for name in (TOUR, CHAPTER, SHEET)}
    marks = (worked / progress.FILE_NAME).read_bytes()
    backup = workspaces.update(worked).backup
    assert before == {name: (backup / name).read_bytes() for name in before}
    assert (worked / progress.FILE_NAME).read_bytes() == marks
    assert_is_up_to_date(worked)
    assert workspaces.update(worked).backup is None


def test_an_update_that_is_killed_at_any_write_can_be_run_again(worked, tmp_path, monkeypatch):
    workspaces.prepare(worked, chapters=[0, 4, 7])
    write, writes_left = settings.write_whole, 0

    def dying(path, contents):
        nonlocal writes_left
        if (writes_left := writes_left - 1) < 0:
            raise KeyboardInterrupt
        write(path, contents)

    for allowed in range(13):
        place, writes_left = shutil.copytree(worked, tmp_path / f"killed-{allowed}"), allowed
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            for module in (settings, updating):
                patch.setattr(module, "write_whole", dying)
            workspaces.update(place)
        workspaces.update(place)
        assert_is_up_to_date(place)


def test_an_answer_on_the_sheet_is_not_replaced_by_one_in_the_chapter(worked):
    on_sheet = TOUR_ANSWER.replace("-1, 0", "-1][:, 0")
    rewrite(worked / TOUR_SHEET, "def latest_rentals", on_sheet)
    workspaces.update(worked)
    assert on_sheet in sources(worked / TOUR_SHEET) and TOUR_ANSWER in sources(worked / TOUR)


def test_a_damaged_notebook_is_named_and_left_alone(old):
    (old / SHEET).write_text("{half")
    assert workspaces.update(old).waiting == [SHEET]
    assert (old / SHEET).read_text() == "{half"
