"""A whole class, from its files to grades.csv and the pages, and grading it again."""

import json
import re
import shutil

import pytest

from course.catalog import CHAPTERS, EXERCISES
from course.errors import CourseError
from course.grading import grading, outputs
from course.grading.limits import Limits
from course.grading.store import STATE, open_store
from tests.grading.handing_in import (
    GATES,
    IDS,
    answered,
    cell,
    contents,
    fresh_workspace,
    grades,
    shipped,
    write,
    zipped,
)

MARKUP = "<img src=x onerror=alert(1)>"
SLIP = "def cell_sizes(w): return w.shape[1], w.shape[0]"
OPTIONS = {"limits": Limits(seconds=60), "workers": 1, "sandboxed": False}


def as_markdown(c):
    return cell(c["source"], "markdown") if c["source"].startswith("def fuse_cell") else c


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root, every = tmp_path_factory.mktemp("class"), CHAPTERS.values()
    files = {
        **{f"solver/{c.notebook}": shipped("solutions", c) for c in every},
        "fresh.zip": zipped(fresh_workspace("workspace/", every)),
        "in place.zip": zipped(
            fresh_workspace() | {f"exercises/{GATES.notebook}": shipped("solutions")}
        ),
        "=1+1.ipynb": answered(SLIP),
        "ليلى.ipynb": answered(SLIP, edit=as_markdown),
        "two tries/a.ipynb": answered(),
        "two tries/b.ipynb": answered(SLIP),
        "corrupt.ipynb": b"{",
        "markup.zip": zipped(
            {f"{MARKUP}.ipynb": answered(f"def gate_rows(*_): print({MARKUP!r}, '\\ud800')")}
        ),
    }
    before = contents(write(root / "in", files))
    grading.grade(root / "in", root / "out", **OPTIONS)
    assert contents(root / "in") == before
    return root


@pytest.fixture
def graded(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "copy")


def page(root, name):
    return (root / "out" / name).read_text(encoding="utf-8")


def test_real_solutions_get_full_marks_and_a_fresh_workspace_none(first_run):
    table = grades(first_run / "out")
    assert table["solver"] == dict.fromkeys(EXERCISES, "1") | {"total": str(len(EXERCISES))}
    assert set(table["fresh"].values()) == {"0"}
    assert 'class="answer text" style="--tone: var(--bad)' not in page(
        first_run, "feedback/fresh.html"
    )


def test_the_table_opens_in_a_spreadsheet(first_run):
    assert page(first_run, "grades.csv").startswith(f"\ufefflearner,{','.join(EXERCISES)},total")
    totals = {name: int(row["total"]) for name, row in grades(first_run / "out").items()}
    assert totals == {
        "'=1+1": len(IDS) - 1,
        "corrupt": 0,
        "fresh": 0,
        "in place": len(IDS),
        "markup": len(IDS) - 1,
        "solver": len(EXERCISES),
        "two tries": len(IDS),
        "ليلى": len(IDS) - 2,
    }


@pytest.mark.parametrize("name", ["007", "1E5", "3-4", "202600000001", "+44", "@ana", "\uff1d1"])
def test_a_name_that_a_spreadsheet_would_rewrite_is_marked_as_text(name):
    rows = [outputs.Row(one, "", {}, {}, []) for one in (name, "12345", "3 Ana")]
    assert outputs.grades(rows, []).splitlines()[1:] == [f'"\'{name}",0', '"12345",0', '"3 Ana",0']


def test_a_class_taken_for_one_learner_is_pointed_out(graded, capsys):
    write(graded / "all", {f"{GATES.notebook[:-6]} ({n}).ipynb": answered() for n in range(3)})
    grading.grade(graded / "all", graded / "out", **OPTIONS)
    said = capsys.readouterr().out
    assert "all: 3 notebooks answer the same exercise" in said and "one learner, all." in said


def test_the_report_ranks_misconceptions_and_names_bad_files(first_run):
    text = " ".join(re.sub("<[^>]+>", "", page(first_run, "report.html")).split())
    assert re.findall(r"\d of 8: [a-z -]+\. Teach [^.]+", text) == [
        "2 of 8: rows taken for hidden. Teach chapter 04, section 3 again"
    ]
    assert "corrupt.ipynb: It is not a readable notebook" in text


def test_feedback_explains_each_lost_mark(first_run):
    text = page(first_run, "feedback/ليلى.html")
    assert "You took the number of rows for H" in text and "Markdown or raw cell" in text


def test_feedback_names_the_chapters_that_earned_nothing(first_run):
    assert "No answers were found for chapters 00, 01, 02, 03, 05," in page(
        first_run, "feedback/ليلى.html"
    )
    assert "Not attempted: chapters 00, 01, 02, 03, 04," in page(first_run, "feedback/fresh.html")
    assert "No answers were found" not in page(first_run, "feedback/solver.html")


def test_names_and_output_stay_text(first_run):
    row = outputs.Row(MARKUP, "a.html", {"lstm_step": "failed"}, {"lstm_step": "c-before-h"}, [])
    report = "".join(outputs.report([row], [GATES], [MARKUP], sandboxed=True))
    for text in (report, page(first_run, "feedback/markup.html")):
        assert "<img" not in text and text.count("&lt;img") >= 2


def test_every_learner_has_a_page_of_their_own_on_any_system():
    names = ["ana", "Ana", "a:b", "a?b", "a_b", "NUL", "..", "李" * 80, "李" * 81]
    pages = [page.removeprefix("feedback/") for page in outputs.page_names(names).values()]
    assert len({page.casefold() for page in pages}) == len(names)
    assert not [p for p in pages if re.search(r"[:?/]|^NUL\b|^\.", p) or len(p.encode()) > 255]


def test_grading_again_runs_nothing_and_changes_nothing(graded, capsys):
    before = contents(graded)
    grading.grade(graded / "in", graded / "out", **OPTIONS)
    assert "Notebooks run: 0." in capsys.readouterr().out
    assert contents(graded) == before


def test_an_interrupted_run_resumes_and_what_it_replaces_is_kept(graded, capsys, monkeypatch):
    out = write(graded / "out", {"notes.txt": b"mine", "grades.csv": b"edited by hand"})
    write(graded / "in", {"=1+1.ipynb": answered("# mended")})
    before = contents(out)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outputs, "feedback", interrupt)
        grading.grade(graded / "in", out, **OPTIONS)
    grading.grade(graded / "in", out, **OPTIONS)
    assert "Notebooks run: 0." in capsys.readouterr().out
    assert grades(out)["'=1+1"]["total"] == str(len(IDS))
    assert set(before.values()) <= set(contents(out).values())
    assert (out / "notes.txt").read_bytes() == b"mine"


def test_it_can_be_limited_to_chapters_and_write_beside_the_submissions(graded, capsys):
    out = (graded / "out").rename(graded / "in/out")
    grading.grade(graded / "in", out, [4], **OPTIONS)
    assert list(grades(out)["solver"]) == [*IDS, "total"]
    assert "out" not in grades(out)
    assert "not sandboxed" in capsys.readouterr().out


def test_version_1_of_a_stored_result_is_read(tmp_path):
    mark = {"status": "failed", "message": "No.", "mistake": "c-before-h"}
    stored = {"version": 1, "marks": {"lstm_step": mark}, "cell_errors": ["Cell 2: x"]}
    files = {
        "format.json": b'{"version": 1}',
        "a.json": json.dumps(stored).encode(),
        "b.json": b"{",
    }
    write(tmp_path / STATE, files)
    with open_store(tmp_path) as store:
        assert vars(store.recall("a").marks["lstm_step"]) == mark
        assert store.recall("b") is None
        with pytest.raises(CourseError, match="Another"), open_store(tmp_path):
            pass


@pytest.mark.parametrize(
    ("files", "source", "out", "chapters", "message"),
    [
        ({}, "absent", "out", [], "no folder or file"),
        ({"a.txt": b""}, "a.txt", "out", [], "not a folder"),
        ({"empty/a.txt": b""}, "empty", "out", [], "holds no"),
        ({"a.zip": zipped({"../a.ipynb": b""})}, "a.zip", "out", [], "unsafe path"),
        ({}, "in", "out", [99], "no chapter 99"),
        ({}, "in", "in", [], "part of the submissions"),
        ({}, "in", "in/Ana", [], "part of the submissions"),
        ({}, "in", "in/Ana/out", [], "part of the submissions"),
        ({"out": b""}, "in", "out", [], "is a file"),
        ({"out/grades.csv": b"mine"}, "in", "out", [], "was not written by"),
        ({f"out/{STATE}/format.json": b'{"version": 2}'}, "in", "out", [], "newer release"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_changes(
    tmp_path, files, source, out, chapters, message
):
    before = contents(write(tmp_path, {"in/Ana/a.ipynb": answered(), **files}))
    with pytest.raises(CourseError, match=message):
        grading.grade(tmp_path / source, tmp_path / out, chapters)
    assert contents(tmp_path) == before
