"""Nobody is merged, split or guessed without the instructor being told."""

import json

import pytest

from course.grading.class_list import ClassList
from course.grading.roster import find_learners
from tests.grading.handing_in import GATES, SHEETS, answered, notebook, write, zipped

SHEET, WORK = GATES.notebook, answered()
OTHER_SHEET, OTHER = "07_sliding_windows.ipynb", notebook("def make_windows(series, steps): ...")
ZIP = zipped({f"exercises/{SHEET}": WORK})
CANVAS = {
    f"ana_12_9001_{SHEET}": WORK,
    f"ana_12_9002_{OTHER_SHEET}": OTHER,
    "ben_LATE_13_9003_a.zip": ZIP,
}
WHEN = "attempt_2026-01-05-09-30-00"


def submitted(id):
    return zipped({"hand-in.json": json.dumps({"format": 1, "id": id}), f"exercises/{SHEET}": WORK})


@pytest.fixture
def roster(tmp_path):
    def roster(files, listed=None, target="", **options):
        class_list = listed and ClassList(write(tmp_path, {"c.csv": listed.encode()}) / "c.csv")
        paths = [write(tmp_path / "in", files) / target]
        return find_learners(paths, SHEETS, class_list, **options)

    return roster


def rows(found):
    return {learner.name: len(learner.entries) for learner in found.learners}


def told(found, *words):
    return any(all(word in problem for word in words) for problem in found.problems)


@pytest.mark.parametrize(
    "stems",
    [
        ["软件_1_2023010101_张三", "软件_1_2023010102_李四", "软件_2_2023010201_王五"],
        ["cs_1_23010101_Ana", "cs_1_23010102_Ben", "cs_2_23010201_Cy"],
        [f"learner_{n:02}" for n in range(9)],
    ],
)
def test_classmates_named_alike_have_a_row_each(roster, stems):
    assert set(rows(roster({f"{stem}.ipynb": WORK for stem in stems}))) == set(stems)


def test_one_odd_file_does_not_change_how_the_others_are_read(roster):
    assert rows(roster(CANVAS)) == {"ana_12": 2, "ben_13": 1}
    assert rows(roster({"Chen.zip": ZIP})) == {"ana_12": 2, "ben_13": 1, "Chen": 1}


@pytest.mark.parametrize(
    "other",
    ["Ana (1)", "ANA ", "Ana_v2", "Ana - 副本", "Ana（1）", "Ana-final", "Aná", "Ana2", "Ana copy"],
)
def test_a_possible_second_copy_keeps_its_row_and_is_listed(roster, other):
    found = roster({"Ana.zip": ZIP, f"{other}.zip": ZIP, "Anabel.zip": ZIP})
    assert len(found.learners) == 3
    [problem] = found.problems
    assert "possibly one person" in problem and other in problem and "Anabel" not in problem


def test_namesakes_keep_their_rows_and_are_listed(roster):
    stem = f"张伟_{SHEET[:-6]}"
    found = roster({f"{stem}.ipynb": WORK, f"{stem} (1).ipynb": WORK, f"张伟_{OTHER_SHEET}": OTHER})
    assert rows(found) == {"张伟": 2, "张伟 (1)": 1}
    assert told(found, "possibly two people")


def test_a_zip_beside_its_folder_is_one_learner_and_is_mentioned(roster):
    found = roster({"Ana.zip": ZIP, f"Ana/{SHEET}": WORK, "Ben.zip": ZIP})
    assert rows(found) == {"Ana": 2, "Ben": 1} and told(found, "Ana.zip", "all graded as")


@pytest.mark.parametrize("form", ["{}.ipynb", "{}/" + SHEET, "{}_" + SHEET])
def test_class_folders_side_by_side_give_the_learners_inside(roster, form):
    names = {"class 1": ("Ana", "Ben"), "class 2": ("Ana", "Cy")}
    files = {f"{group}/{form.format(name)}": WORK for group in names for name in names[group]}
    found = roster(files | {"Di.zip": ZIP})
    assert set(rows(found)) == {"Ana (class 1)", "Ana (class 2)", "Ben", "Cy", "Di"}
    assert told(found, "possibly one person", "Ana (class 2)")


def test_a_learners_versions_are_not_a_class(roster):
    files = {f"{who}/{v}.ipynb": WORK for who in ("Ana", "Ben") for v in ("first try", "final")}
    assert rows(roster(files)) == {"Ana": 1, "Ben": 1}
    found = roster({"Cy/monday.ipynb": WORK, "Cy/tuesday.ipynb": WORK})
    assert "Cy" in rows(found) and told(found, "Cy", "may hold several people")


@pytest.mark.parametrize(
    ("names", "learners"),
    [
        (
            ["anon_aB3x9_901_a.ipynb", "anon_aB3x9_902_b.zip", "LATE_anon_12345_903_a.ipynb"],
            {"anon_aB3x9": 2, "anon_12345": 1},
        ),
        (["ana_12_9001_a.ipynb", "ben_13_text.html"], {"ana_12": 1, "ben_13": 1}),
        (
            [
                "Ana Li_7_assignsubmission_file_a.ipynb",
                "Ana Li_7_assignsubmission_file_b.ipynb",
                "Ben_8_assignsubmission_file_a.ipynb",
            ],
            {"Ana Li_7": 2, "Ben_8": 1},
        ),
        (
            [
                "Ana_7_assignsubmission_file/a.ipynb",
                "Ana_7_assignsubmission_onlinetext/onlinetext.html",
                "Ben_8_assignsubmission_file_/a.ipynb",
            ],
            {"Ana_7": 2, "Ben_8": 1},
        ),
        (
            [f"Day 1_ali_{WHEN}.txt", f"Day 1_ali_{WHEN}_a.ipynb", f"Day 1_bwu_{WHEN}_a.ipynb"],
            {"ali": 2, "bwu": 1},
        ),
        ([f"D_a_li_{WHEN}_a.ipynb", f"D_b_li_{WHEN}_a.ipynb"], {"D_a_li": 1, "D_b_li": 1}),
        (
            [
                f"{who}+day1+2026-01-05 09.{m}.00 UTC+x{m}/a.ipynb"
                for who, m in (("ana", 10), ("ana", 20), ("ben", 30))
            ],
            {"ana": 2, "ben": 1},
        ),
    ],
    ids=[
        "anonymous",
        "Canvas text",
        "Moodle flat",
        "Moodle text",
        "Blackboard",
        "user names",
        "nbgrader",
    ],
)
def test_each_platforms_naming_gives_a_row_each(roster, names, learners):
    assert rows(roster(dict.fromkeys(names, WORK))) == learners


def test_names_from_chinese_windows_are_explained_and_can_be_read(roster):
    data = zipped({"AAAA.ipynb": WORK, "BBBB.ipynb": WORK})
    data = data.replace(b"AAAA", "张伟".encode("gbk")).replace(b"BBBB", "李娜".encode("gbk"))
    assert told(roster({"all.zip": data}, target="all.zip"), "garbled", "--zip-encoding gbk")
    found = roster({}, target="all.zip", zip_encoding="gbk")
    assert set(rows(found)) == {"张伟", "李娜"} and not found.problems


def test_files_without_a_learners_name_or_any_work_are_listed(roster):
    found = roster({"Ana.zip": ZIP, "exercises.zip": ZIP, "notes.pdf": b""})
    assert set(rows(found)) == {"Ana", "exercises.zip"}
    assert told(found, "exercises.zip", "Rename it") and told(found, "notes.pdf", "left out")


def test_a_submitted_zip_is_known_by_the_id_inside_it(roster):
    found = roster(
        {"a.zip": submitted("s1"), "a (1).zip": submitted("s2"), "x/y.zip": submitted("s3")}
    )
    assert rows(found) == {"s1": 1, "s2": 1, "s3": 1} and not found.problems
    assert rows(roster({}, target="a.zip")) == {"s1": 1}


LISTED = 'id,name\n2023001,张伟\n2023002,张伟\n0042,"López, Ana"\nS7,Ben Wu\n3,Cy Young\n'


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("2023002.zip", "2023002"),
        ("软件1班_2023001张伟.zip", "2023001"),
        ("ana lopez (1).zip", "0042"),
        ("Lopez_Ana_v2.zip", "0042"),
        ("42.zip", "0042"),
        ("s7.zip", "S7"),
        ("Ben Wu day 3.zip", "S7"),
        ("wuben_555_9001_a.zip", "S7"),
        ("Ben Wu_3_assignsubmission_file_a.zip", "S7"),
        (f"Day 1_S7_{WHEN}_a.zip", "S7"),
        ("3.zip", "3"),
        ("张伟.zip", None),
        ("张伟明.zip", None),
        ("2023001_Ben Wu.zip", None),
        ("homework_3.zip", None),
        ("20230011.zip", None),
        ("Ana.zip", None),
    ],
)
def test_a_hand_in_is_matched_by_id_then_name_and_never_guessed(roster, name, id):
    found = roster({name: ZIP}, LISTED)
    assert [each.person.id for each in found.learners[:5]] == [
        "2023001",
        "2023002",
        "0042",
        "S7",
        "3",
    ]
    assert [each.person and each.person.id for each in found.learners if each.entries] == [id]
    assert told(found, name, "It matches") == (id is None)


def test_the_absent_differ_from_those_who_may_have_handed_in(roster):
    found = roster({"张伟.zip": ZIP, "Ben Wu.zip": submitted("3")}, LISTED)
    statuses = ["ambiguous", "ambiguous", "absent", "absent", "graded", "unmatched"]
    assert [each.status for each in found.learners] == statuses
    assert told(found, "Ben Wu.zip", "named for another")
