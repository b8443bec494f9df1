"""Who the learners are, and which of their files are graded. No learner code runs here."""

import json
import os
import sys
import zipfile

import pytest

from course.errors import CourseError
from course.grading import limits
from course.grading.notebooks import read_work
from course.grading.roster import find_learners
from tests.grading.handing_in import (
    GATES,
    SHEETS,
    answered,
    fresh_workspace,
    notebook,
    shipped,
    write,
    zipped,
)

SHEET, WORK, SOLUTION = GATES.notebook, answered(), shipped("solutions")
OTHER = notebook("def make_windows(series, steps): ...")
LITTER = {
    ".DS_Store": b"\0",
    "__MACOSX/._Ana.ipynb": b"\0",
    ".ipynb_checkpoints/Ana-checkpoint.ipynb": WORK,
}
LAYOUTS = {
    "folders": {f"Ana/{SHEET}": WORK, "李雷/deep/er/renamed.IPYNB": WORK},
    "zips": {"Ana.zip": zipped({SHEET: WORK, **LITTER}), "李雷.ZIP": zipped({"a\\b.ipynb": WORK})},
    "loose": {"Ana.ipynb": WORK, "李雷.ipynb": WORK},
    "loose, with the sheet's name": {f"Ana_{SHEET}": WORK, f"{SHEET[:-6]} - 李雷.ipynb": WORK},
    "a zip in each folder": {f"{name}/w.zip": zipped({SHEET: WORK}) for name in ("Ana", "李雷")},
    "workspaces": fresh_workspace("Ana/") | fresh_workspace("李雷/workspace/"),
}
PACKINGS = {
    "folder": lambda files: ("", files),
    "folder in a folder": lambda files: ("", {f"class/{n}": data for n, data in files.items()}),
    "zip": lambda files: ("all.zip", {"all.zip": zipped(files)}),
    "zip in a folder": lambda files: ("", {"all.zip": zipped(files)}),
    "zip of a folder": lambda files: (
        "all.zip",
        {"all.zip": zipped({f"class/{name}": data for name, data in files.items()})},
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(files, target=""):
        roster = find_learners([write(tmp_path / "in", files) / target], SHEETS)
        return {each.name: read_work(each.entries, SHEETS) for each in roster.learners}

    return read


def paths(work):
    return [str(notebook.path) for notebook in work.notebooks]


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_class(read, layout, packing):
    target, files = PACKINGS[packing](LAYOUTS[layout] | LITTER)
    found = {name: (len(w.notebooks), w.problems) for name, w in read(files, target).items()}
    assert found == {"Ana": (1, []), "李雷": (1, [])}


@pytest.mark.parametrize(
    ("files", "target"),
    [
        ({"Ana.ipynb": WORK}, "Ana.ipynb"),
        ({f"Ana/{SHEET}": WORK}, ""),
        ({f"Ana/{SHEET}": WORK}, "Ana"),
        ({"Ana/monday.ipynb": WORK, "Ana/tuesday.ipynb": OTHER}, ""),
        ({f"Ana/{SHEET}": WORK, "Ana/second try.ipynb": WORK}, ""),
        ({f"Ana-{SHEET}": WORK, "Ana-07_sliding_windows.ipynb": OTHER}, ""),
        (fresh_workspace("Ana/"), ""),
        (fresh_workspace("Ana/"), "Ana"),
        ({"Ana.zip": zipped(fresh_workspace())}, ""),
        ({"Ana.zip": zipped(fresh_workspace())}, "Ana.zip"),
        ({"Ana.zip": zipped(fresh_workspace("workspace/"))}, "Ana.zip"),
    ],
)
def test_one_learner_is_not_taken_for_a_class(read, files, target):
    assert list(read(files, target)) == ["Ana"]


@pytest.mark.parametrize(
    ("stray", "name"), [(SHEET, SHEET[:-6]), (f"solutions/{SHEET}", "solutions")]
)
def test_a_file_with_the_courses_name_does_not_make_a_class_one_learner(read, stray, name):
    files = {"class/Ana.ipynb": WORK, "class/Ben.ipynb": WORK, f"class/{stray}": WORK}
    assert set(read({"all.zip": zipped(files)}, "all.zip")) == {"Ana", "Ben", name}


@pytest.mark.parametrize(
    ("names", "learners"),
    [
        (
            [f"ana_12_9001_{SHEET}", "ana_12_9002_more.ipynb", "ben_LATE_13_9003_a-1.ipynb"],
            {"ana_12": 2, "ben_13": 1},
        ),
        (
            [f"Ana_12_assignsubmission_file_/{SHEET}", f"Ben_13_assignsubmission_file/{SHEET}"],
            {"Ana_12": 1, "Ben_13": 1},
        ),
        (
            ["cs_101_9001_Ana.ipynb", "cs_101_9002_Ben.ipynb"],
            {"cs_101_9001_Ana": 1, "cs_101_9002_Ben": 1},
        ),
    ],
    ids=["Canvas", "Moodle", "a course's code"],
)
def test_a_learning_platforms_names_are_understood(read, names, learners):
    found = read(dict.fromkeys(names, WORK))
    assert {name: len(work.notebooks) for name, work in found.items()} == learners


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8_stay_apart(read):
    names = [os.fsdecode(f"{name}.ipynb".encode("latin-1")) for name in ("René", "Renè")]
    assert len(read(dict.fromkeys(names, WORK))) == 2


def test_learners_are_in_alphabetical_order(read):
    names = ["ana", "Ben", "Émile", "Zoe"]
    assert list(read({f"{name}.ipynb": WORK for name in names})) == names


def test_names_zipped_on_a_mac_are_read_as_written(read):
    data = zipped({"Zoe__.ipynb": WORK}).replace(b"Zoe__", "Zoe\u0308".encode())
    assert list(read({"all.zip": data}, "all.zip")) == ["Zoë"]


def without_metadata(data):
    return json.dumps({"cells": json.loads(data)["cells"]}).encode()


FRESH = fresh_workspace()
IN_EXERCISES = f"exercises/{SHEET}"


@pytest.mark.parametrize(
    ("files", "graded"),
    [
        (FRESH, [IN_EXERCISES]),
        ({name: data for name, data in FRESH.items() if name[0] != "."}, [IN_EXERCISES]),
        ({n: without_metadata(d) for n, d in FRESH.items() if d}, [IN_EXERCISES]),
        (FRESH | {IN_EXERCISES: SOLUTION}, [IN_EXERCISES]),
        (FRESH | {"peek.ipynb": SOLUTION}, [IN_EXERCISES]),
        (FRESH | {f"backups/04-20260101-120000-ab/{IN_EXERCISES}": WORK}, [IN_EXERCISES]),
        ({name: data for name, data in FRESH.items() if name != IN_EXERCISES}, []),
        ({"a.ipynb": shipped("exercises"), "b.ipynb": SOLUTION}, ["a.ipynb"]),
        ({SHEET: SOLUTION}, [SHEET]),
        ({f"solutions/{SHEET}": SOLUTION}, [f"solutions/{SHEET}"]),
        ({SHEET: shipped("notebooks")}, []),
    ],
)
def test_a_solution_counts_only_in_place_of_a_sheet(read, files, graded):
    # Without a classmate, a lone folder with two versions of a sheet is itself a class.
    work = read({f"Ana/{name}": data for name, data in files.items()} | {"Ben.ipynb": WORK})["Ana"]
    assert paths(work) == [f"Ana/{name}" for name in graded]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_changes_nothing(read, encoding):
    found = read({"a.ipynb": WORK, "b.ipynb": WORK.decode().encode(encoding)})
    assert found["a"].notebooks[0].cells == found["b"].notebooks[0].cells


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("cut.ipynb", WORK[:500], "not a readable notebook"),
        ("empty.ipynb", b"", "not a readable notebook"),
        ("deep.ipynb", b"[" * 100_000, "not a readable notebook"),
        ("list.ipynb", b'{"cells": [3]}', "not a notebook"),
        ("long.ipynb", notebook("#" * 1_000_001), "longer than"),
        ("cut.zip", zipped({SHEET: WORK})[:500], "damaged"),
        ("up.zip", zipped({"../x.ipynb": WORK}), "unsafe path"),
        ("root.zip", zipped({"/x.ipynb": WORK}), "unsafe path"),
        ("drive.zip", zipped({"C:\\x.ipynb": WORK}), "unsafe path"),
        ("nest.zip", zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": b""})})}), "too many"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_costs_only_itself(read, name, data, reason):
    work = read({f"Ana/{name}": data, f"Ana/{SHEET}": WORK})["Ana"]
    assert paths(work) == [f"Ana/{SHEET}"]
    [problem] = work.problems
    assert problem.startswith(f"Ana/{name}") and reason in problem


def test_a_zip_past_the_limit_is_refused_without_being_unpacked(read, monkeypatch):
    data = zipped({SHEET: WORK, "zeros": bytes(2 * limits.MB)})
    monkeypatch.setattr(limits, "LEARNER_BYTES", limits.MB)
    monkeypatch.setattr(limits, "CLASS_BYTES", limits.MB)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("It was unpacked."))
    assert "limit of 1 MB" in read({"Ana.zip": data})["Ana"].problems[0]
    with pytest.raises(CourseError, match="Ana.zip was refused.*limit of 1 MB"):
        read({}, "Ana.zip")


def test_a_link_to_a_classmates_notebook_is_not_followed(read, tmp_path):
    folder = write(tmp_path / "in", {"Ana.ipynb": WORK, "Ben/notes.txt": b""})
    (folder / "Ben" / SHEET).symlink_to(folder / "Ana.ipynb")
    ben = read({})["Ben"]
    assert not ben.notebooks and "link" in ben.problems[0]


def test_a_workspace_zipped_with_its_environment_is_read(read, monkeypatch):
    monkeypatch.setattr(limits, "LEARNER_BYTES", limits.MB)
    monkeypatch.setattr(limits, "LEARNER_FILES", 20)
    bulk = {f"venv/Lib/site-packages/{n}.py": b"" for n in range(50)}
    data = zipped({IN_EXERCISES: WORK, ".venv/lib/torch.so": os.urandom(2 * limits.MB), **bulk})
    for files in (
        {"Ana.zip": data, "Ben.ipynb": WORK},
        {"all.zip": zipped({"Ana.zip": data, "Ben.ipynb": WORK})},
    ):
        work = read(files, "all.zip" if "all.zip" in files else "")["Ana"]
        assert (paths(work), work.problems) == ([f"Ana.zip/{IN_EXERCISES}"], [])


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        ("Ben.rar", b"Rar!", "Unpack it"),
        ("Ben/work.7z", b"7z", "Unpack it"),
        ("Ben.py", b"def lstm_step(x): ...", "Only notebooks"),
    ],
)
def test_work_in_another_format_gets_a_row_and_advice(read, name, data, advice):
    [problem] = read({"Ana.ipynb": WORK, name: data})["Ben"].problems
    assert problem.startswith(name) and advice in problem
