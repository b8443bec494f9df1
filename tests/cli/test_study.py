import os
import re
import shutil
import sys

import nbformat
import pytest
from nbformat.sign import NotebookNotary

from course import check, cli
from course.catalog import CHAPTERS
from course.workspace import folder, progress
from course.workspace.contents import Contents
from course.workspace.launching import lab_command, launch
from tests.material import ROOT

SHEET = "exercises/04_gate_math.ipynb"
FIRST_CHAPTER = [f"{each}/00_start_here.ipynb" for each in ("notebooks", "exercises", "solutions")]


@pytest.fixture
def course(tmp_path, monkeypatch, capfd):
    """Run the command in an empty folder; give its output, or the message that it exits with."""
    monkeypatch.delenv("COURSE_WORKSPACE")
    monkeypatch.delenv("COURSE_LANG", raising=False)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["course", *arguments])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code or capfd.readouterr().out

    return run


def dead_links(place):
    pages = [*place.glob("*/*.ipynb"), *place.glob("docs/*")]
    pattern = r"\]\(([\w./-]+\.(?:md|ipynb))"
    links = [p.parent / to for p in pages for to in re.findall(pattern, p.read_text("utf-8"))]
    assert links
    return [link for link in links if not link.exists()]


def test_start_copies_the_notebooks_and_never_overwrites(course, tmp_path):
    assert f"{3 * len(CHAPTERS)} notebooks added" in course("start", "--no-launch")
    (tmp_path / "workspace" / SHEET).write_text("my work")
    (tmp_path / "workspace/notebooks/00_start_here.ipynb").unlink()
    assert "1 notebooks added" in course("start", "--no-launch")
    assert (tmp_path / "workspace" / SHEET).read_text() == "my work"


def test_a_copied_workspace_is_trusted_only_where_its_outputs_are_ours(course, tmp_path):
    folder.start(tmp_path / "workspace")
    paths = [tmp_path / "workspace/notebooks" / CHAPTERS[n].notebook for n in (4, 7)]
    for path, view in zip(paths, ["text/plain", "text/html"]):
        notebook = nbformat.read(path, as_version=4)
        output = nbformat.v4.new_output("display_data", {view: "<b>mine</b>"})
        notebook.cells.append(nbformat.v4.new_code_cell("mine", outputs=[output]))
        nbformat.write(notebook, path)
    course("start", "--no-launch")
    notary = NotebookNotary(data_dir=str(tmp_path / "jupyter"))
    assert [notary.check_signature(nbformat.read(path, 4)) for path in paths] == [True, False]
    manager = Contents(root_dir=str(tmp_path / "workspace"), notary=notary)
    manager.mark_trusted_cells(notebook, f"notebooks/{path.name}")
    doubted = [cell.source for cell in notebook.cells if cell.metadata.get("trusted") is False]
    assert doubted == ["mine"]


def test_a_workspace_without_solutions_stays_without_them(course, tmp_path):
    course("start", "课程 1", "--no-launch", "--no-solutions")
    course("start", "课程 1", "--no-launch")
    assert "as new" in course("reset", "4", "--workspace", "课程 1")
    assert dead_links(tmp_path / "课程 1") == []
    assert (tmp_path / "课程 1" / SHEET).exists()
    assert not (tmp_path / "课程 1/solutions").exists()


def test_reset_restores_one_chapter_and_keeps_every_backup(course, tmp_path):
    course("start", "--no-launch")
    place = tmp_path / "workspace"
    for id in ("lstm_step", "make_windows"):
        progress.record(place, "exercises", id, True)
    assert "2 of" in course("progress")
    for work in ("first try", "second try"):
        (place / SHEET).write_text(work)
        course("reset", "04")
    assert (place / SHEET).read_bytes() == (ROOT / SHEET).read_bytes()
    assert list(progress.read(place)["exercises"]) == ["make_windows"]
    backups = {(b / SHEET).read_text(): progress.read(b) for b in (place / "backups").iterdir()}
    assert set(backups) == {"first try", "second try"}
    assert backups["first try"]["exercises"]["lstm_step"]["passed"]


def test_bad_commands_get_a_sentence(course, tmp_path):
    assert "Run `course start`" in course("progress")
    assert "is not a workspace" in course("progress", "--workspace", ".")
    assert "no chapter 99" in course("reset", "99", "--workspace", str(ROOT))
    assert "holds the course's originals" in course("reset", "4", "--workspace", str(ROOT))
    (tmp_path / "taken").touch()
    assert "is a file" in course("start", "taken", "--no-launch")


def test_other_options_go_to_jupyterlab_and_replace_the_defaults(course, monkeypatch):
    given = []
    monkeypatch.setattr(
        "course.workspace.launching.launch", lambda _, extra: given.extend(extra) or 0
    )
    course("start", "--ip=localhost", "--port", "9000")
    command = lab_command(os.curdir, given)
    assert command[-3:] == ["--ip=localhost", "--port", "9000"]
    assert not any("127.0.0.1" in argument for argument in command)


@pytest.mark.parametrize(("chosen", "threads"), [({}, "1"), ({"OMP_NUM_THREADS": "4"}, "4")])
def test_kernels_get_one_thread_unless_the_learner_chose(tmp_path, monkeypatch, chosen, threads):
    def start(*_):
        raise SystemExit(os.environ["OMP_NUM_THREADS"])

    monkeypatch.setattr(os, "environ", {"PATH": "", **chosen})
    monkeypatch.setattr("os.execv", start)
    monkeypatch.setattr("subprocess.call", start)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit, match=threads):
        launch(tmp_path, [])


def test_a_workspace_remembers_its_pack(course, tmp_path):
    for name in ("course.toml", "solutions/keys/ch00_start_here.py", *FIRST_CHAPTER):
        (tmp_path / "pack" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pack" / name).write_bytes((ROOT / name).read_bytes())
    assert "3 notebooks added" in course("start", "--no-launch", "--pack", "pack")
    assert "0 notebooks added" in course("start", "--no-launch")
    assert "0 of 1 exercises" in course("progress")
    assert "no chapter 4" in course("reset", "4")
    assert "Name another folder" in course("start", "--no-launch", "--pack", str(ROOT))
    (tmp_path / "pack").rename(tmp_path / "moved")
    assert "Say where it is now" in course("progress")
    course("start", "--no-launch", "--pack", "moved")
    assert "0 of 1 exercises" in course("progress")


def test_a_pack_without_its_keys_leaves_the_marking_to_the_instructor(
    course, tmp_path, monkeypatch
):
    for name in ("course.toml", *FIRST_CHAPTER[:2]):
        (tmp_path / "pack" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "pack" / name)
    course("start", "--no-launch", "--pack", "pack")
    assert "Your instructor marks" in course("progress")
    monkeypatch.chdir(tmp_path / "workspace")
    assert check(print).status == "not attempted"


def test_a_camps_workspace_holds_what_it_sets_and_no_more(course, tmp_path):
    plan = '[[assignment]]\nname = "a"\nchapters = [4, 7]\nexercises = ["lstm_step"]'
    (tmp_path / "camp.toml").write_text(plan)
    assert "4 notebooks added" in course("start", "--no-launch", "--camp", "camp.toml")
    assert "0 notebooks added" in course("start", "--no-launch")
    assert dead_links(tmp_path / "workspace") == []
    assert "0 of 1 exercises" in course("progress")
    assert "does not include chapter 01" in course("reset", "1")
    assert any("/04_gate_math" in option for option in lab_command(tmp_path / "workspace", []))


def test_changing_language_keeps_a_learners_work_and_sets_the_menus(course, tmp_path):
    for name in ("course.toml", *FIRST_CHAPTER[:2]):
        (tmp_path / "pack" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "pack" / name)
    name, place = FIRST_CHAPTER[1], tmp_path / "workspace"
    sheet = nbformat.read(ROOT / name, as_version=4)
    english, sheet.cells[1].source = sheet.cells[1].source, "# 从这里开始"
    (tmp_path / "pack/translations/zh_CN/exercises").mkdir(parents=True)
    nbformat.write(sheet, tmp_path / "pack/translations/zh_CN" / name)
    course("start", "--no-launch", "--pack", "pack")
    (place / name).write_text(
        (place / name).read_text("utf-8").replace("raise Not", "mine"), "utf-8"
    )
    for options, title in (
        (["--lang", "zh"], "# 从这里开始"),
        ([], "# 从这里开始"),
        (["--lang=en"], english),
    ):
        course("start", "--no-launch", *options)
        cells = nbformat.read(place / name, as_version=4).cells
        assert cells[1].source == title and len(cells) == len(sheet.cells)
        assert any("mineImplemented" in cell.source for cell in cells)
        assert ("zh_CN" in " ".join(lab_command(place, []))) == (title != english)
    assert "There is no language" in course("start", "--no-launch", "--lang", "fr")
