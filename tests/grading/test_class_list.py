import csv
import io

import pytest

from course.errors import CourseError
from course.grading.class_list import ClassList
from tests.grading.handing_in import IDS, answered, grade, table, write

PEOPLE = [("007", "Li, Ana"), ("202600000000001", "张伟")]
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (81),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Li, Ana",12,202600000000001,ali,A,7,70
"Wu, Ben",13,,bwu,A,,
"=1+1, Cy",14,,cy,A,,
"Student, Test",99,,f00,A,,
"""
MOODLE = """\
"First name","Last name","ID number",Institution,Department,"Email address","Course total (Real)"
Ana,Li,202600000000001,,,ali@example.org,-
Ben,Wu,,,,bwu@example.org,-
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", *given):
        return ClassList(write(tmp_path, {"c.csv": text.encode(encoding)}) / "c.csv", *given)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'id,name\n007,"Li, Ana"\n202600000000001,张伟',
        '\ufeff ID , Name \r\n007, "Li,  Ana"\r\n\r\n,\r\n202600000000001,张伟,,\r\n',
        "sep=;\nName;Student ID\nLi, Ana;007\n张伟;202600000000001\n",
        'Winter camp\t\n\t\n学号\t姓名\t班级\n\'007\tLi, Ana\t1\n"=""202600000000001"""\t张伟\t1',
    ],
)
def test_a_list_is_read_however_a_spreadsheet_saved_it(read, text):
    assert [(person.id, person.name) for person in read(text).people] == PEOPLE


def test_another_encoding_is_named_and_can_be_given(read):
    with pytest.raises(CourseError, match="CSV UTF-8.*--list-encoding gbk"):
        read("学号,姓名\n1,张伟", "gbk")
    assert read("学号,姓名\n1,张伟", "gbk", "gbk").people[0].name == "张伟"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,Ana\n2,Ben", "needs a header"),
        ("id,name\n", "lists nobody"),
        ("id,name\n1,Ana\n\n1,Ben", "line 4: 1 is on line 2 too"),
        ("id,name\n2.026E+14,Ana", "line 2: A spreadsheet has turned this id"),
        ("id,name\n1,Li, Ana", "line 2: It has more cells"),
        ("id,name\n1,", "line 2: 1 has no name"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line(read, text, message):
    with pytest.raises(CourseError, match=message):
        read(text)


def test_a_canvas_export_gives_everyone_a_row_and_a_file_to_import(read, tmp_path):
    files = {
        "liana_12_9001_a.ipynb": answered(),
        "wuben_13_9002_a.ipynb": b"{",
        "Zed.ipynb": answered(),
    }
    grade(write(tmp_path / "in", files), tmp_path / "day 1", [4], class_list=read(CANVAS))
    rows = [
        (r["learner"], r["id"], r["status"], r["total"])
        for r in table(tmp_path / "day 1/grades.csv")
    ]
    assert rows == [
        ("Li, Ana", "12", "graded", str(len(IDS))),
        ("Wu, Ben", "13", "unreadable", ""),
        ("'=1+1, Cy", "14", "absent", ""),
        ("Zed", "", "unmatched", str(len(IDS))),
    ]
    assert (tmp_path / "day 1/canvas.csv").read_text(encoding="utf-8").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,day 1",
        f"Points Possible,,,,,{len(IDS)}",
        f'"Li, Ana",12,202600000000001,ali,A,{len(IDS)}',
    ]


def test_moodle_gets_a_column_without_gaps_and_no_mark_above_100(read):
    listed = read(MOODLE)
    ana, ben = listed.people
    assert (ana.id, ana.name, ben.id) == ("202600000000001", "Ana Li", "bwu@example.org")

    def rows(most, marks):
        return list(csv.reader(io.StringIO(listed.for_import("day", most, marks)["moodle.csv"])))

    assert rows(8, {ana: 7})[1] == ["202600000000001", "ali@example.org", "7"]
    assert rows(200, {ana: 200, ben: 51}) == [
        ["Email address", "day /100"],
        ["ali@example.org", "100"],
        ["bwu@example.org", "25.5"],
    ]
