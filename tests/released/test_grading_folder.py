"""The first release's grading folder and sheets, in today's grader."""

import shutil

import pytest

from course.errors import CourseError
from tests.grading.handing_in import contents, grade, grades, write
from tests.released.test_interface import RELEASED


def test_its_grading_folder_is_used_again_and_loses_nothing(released):
    out = released / "graded"
    before, marks = contents(out), grades(out)
    with pytest.raises(CourseError, match="would vanish from it: Bo"):
        grade(released / "class/Ana", out, [0])
    grade(released / "class", out, [0])
    assert grades(out) == marks
    assert set(before.values()) <= set(contents(out).values())


def test_its_solutions_earn_everything_and_its_untouched_sheets_nothing(released):
    class_, tour = released / "all", "notebooks/00_start_here.ipynb"
    shutil.copytree(released / "workspace", class_ / "untouched")
    shutil.copytree(released / "workspace/solutions", class_ / "solver/exercises")
    fixed = (released / "workspace" / tour).read_bytes().replace(b"x[:, -1]\\n", b"x[:, -1, 0]\\n")
    write(class_, {f"tourist/{tour}": fixed})
    grade(class_, released / "out", range(14))
    passed = {
        name: {id for id, mark in row.items() if mark == "1" and id != "total"}
        for name, row in grades(released / "out").items()
    }
    ids = {id for chapter in RELEASED["chapters"].values() for id in chapter["exercises"]}
    assert passed == {"solver": ids, "tourist": {"latest_rentals"}, "untouched": set()}
