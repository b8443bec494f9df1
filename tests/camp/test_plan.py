"""camp.toml, and the marks that follow from it."""

import zipfile

import pytest

from course.camp import gradebook, ready, running, submitting
from course.camp.plan import Camp, new_camp
from course.catalog import CHAPTERS
from course.errors import CourseError
from course.grading import grading
from course.grading.summary import Row
from course.workspace import progress
from tests.grading.handing_in import GATES, SHEETS, answered, cell, fresh_workspace, table, write

PACK = SHEETS.pack
CAMP = """name = "Winter camp"
class_list = "class.csv"
pass_mark = 0.75

[[assignment]]
name = "day-1"
chapters = [4]
exercises = ["cell_sizes", "lstm_step"]
weight = 3

[[assignment]]
name = "day-2"
chapters = [7]
exercises = "core"
"""


@pytest.fixture
def read(tmp_path):
    return lambda text: Camp.read(write(tmp_path, {"camp.toml": text.encode()}) / "camp.toml", PACK)


@pytest.mark.parametrize("plan", ["one-day", "three-day"])
def test_whoever_does_all_that_a_plan_sets_gets_everything(plan, tmp_path):
    camp = Camp.read(new_camp(tmp_path, plan, PACK), PACK)
    row = Row("Ana", "", dict.fromkeys(camp.exercises, "passed"), {}, [])
    marks = gradebook.gradebook([row], camp, None).splitlines()[1].split(",")[3:]
    assert marks == ["100"] * (len(camp.assignments) + 1) + ['"yes"']
    with pytest.raises(CourseError, match="exists already"):
        new_camp(tmp_path, plan, PACK)


def test_core_means_the_exercises_marked_so(read):
    assert read(CAMP).assignments[1].exercises == [e.id for e in CHAPTERS[7].exercises if e.core]


def test_it_is_read_however_it_was_typed(read):
    typed = CAMP.replace("name =", "Name =").replace("[7]", '["07"]').replace('"core"', '"Core"')
    assert read("\ufeff" + typed.replace("\n", "\r\n")) == read(CAMP)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pass_mark", "passmark", "line 3: .*Did you mean 'pass_mark'"),
        ("0.75", "75", "line 3: .*from 0 to 1"),
        ("weight", "wieght", "line 9: .*Did you mean 'weight'"),
        ("lstm_step", "lstm_stpe", "line 8: .*Did you mean 'lstm_step'"),
        ("lstm_step", "make_windows", "line 8: .*in chapter 7"),
        ('"core"', '"cor"', "line 14: .*Did you mean 'core'"),
        ("[7]", "[77]", "line 13: There is no chapter 77"),
        ("[7]", "7", "line 13: .*must be a list"),
        ("day-2", "day-1", "line 12: Two assignments"),
        ("= 3", "= -3", "line 9: .*0 or more"),
        ("[[assignment]]", "[[assignments]]", "line 5: .*Did you mean 'assignment'"),
    ],
)
def test_a_fault_is_told_with_its_line_and_the_nearest_right_word(read, old, new, message):
    with pytest.raises(CourseError, match=message):
        read(CAMP.replace(old, new))


def test_from_handing_in_to_the_gradebook(read, tmp_path):
    camp = read(CAMP)
    write(tmp_path, {"class.csv": "id,name,team\n1,Ana,red\n2,张伟,=blue\n3,Cy,\n".encode()})
    wrong = answered(
        edit=lambda c: cell("def lstm_step(*_): 0") if "def lstm_step" in c["source"] else c
    )
    said = {}
    for id, sheet in (("1", answered()), ("2", wrong)):
        folder = write(tmp_path / id, fresh_workspace() | {f"exercises/{GATES.notebook}": sheet})
        progress.record(folder, "exercises", "lstm_step", True)
        out = tmp_path / f"in/hand-in ({id}0).zip"
        said[id] = "\n".join(submitting.submit(folder, id, out, PACK, camp.exercises))
        assert zipfile.ZipFile(out).namelist() == ["hand-in.json", f"exercises/{GATES.notebook}"]
    assert "not pass" not in said["1"] and "since you last saved" in said["1"]
    assert (
        "will not pass: lstm_step." in said["2"]
        and "not as they are saved: lstm_step." in said["2"]
    )
    request = grading.Request([tmp_path / "in"], tmp_path / "out", PACK, workers=1, sandboxed=False)
    grading.grade(running.for_camp(request, tmp_path / "camp.toml", "utf-8"))
    assert [list(row.values()) for row in table(tmp_path / "out/gradebook.csv")] == [
        ["Ana", "1", "graded", "red", "100", "0", "75", "yes"],
        ["张伟", "2", "graded", "'=blue", "50", "0", "37.5", "no"],
        ["Cy", "3", "absent", "", "", "", "", ""],
    ]
    ana = table(tmp_path / "out/grades.csv")[0]
    assert (
        list(ana) == ["learner", "id", "status", *camp.exercises, "total"] and ana["total"] == "2"
    )


def test_handing_in_never_replaces_another_file(tmp_path):
    write(tmp_path, fresh_workspace() | {"mine.zip": b"mine"})
    with pytest.raises(CourseError, match="not an earlier hand-in"):
        next(submitting.submit(tmp_path, "1", tmp_path / "mine.zip", PACK))


def test_ready_names_what_is_broken_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(ready, "SECONDS", 600)
    monkeypatch.setitem(ready.TRIALS, "absent", "import no_such_package")
    will_do, line = ready.report(tmp_path)
    assert not will_do and "\n" not in line
    assert line.startswith(
        "NOT READY | absent: ModuleNotFoundError: No module named 'no_such_package' | course"
    )
