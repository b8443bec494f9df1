"""A whole class, from its files to grades.csv and the pages, and grading it again."""

import json
import re
import shutil
from urllib.parse import unquote

import pytest

from course.catalog import CHAPTERS, EXERCISES
from course.errors import CourseError
from course.grading import outputs
from course.grading.limits import Limits
from course.grading.roster import find_learners
from course.grading.store import STATE, open_store
from tests.grading.handing_in import (
    GATES,
    IDS,
    SHEETS,
    answered,
    cell,
    contents,
    fresh_workspace,
    grade,
    grades,
    notebook,
    shipped,
    write,
    zipped,
)

MARKUP = "<img src=x onerror=alert(1)>"
PRINTS = f"def gate_rows(*_): print({MARKUP!r}, '\\ud800')"
SLIPPED = EXERCISES["cell_sizes"].mistake("rows-taken-for-hidden")
SLIP = "def cell_sizes(w): return w.shape[1], w.shape[0]"


def slipped(edit=lambda c: c):
    return answered(edit=lambda c: cell(SLIP) if "def cell_sizes" in c["source"] else edit(c))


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
        "=1+1.ipynb": slipped(),
        "ليلى.ipynb": slipped(as_markdown),
        "two tries/a.ipynb": answered(),
        "two tries/b.ipynb": slipped(),
        "corrupt.ipynb": b"{",
        "markup.zip": zipped(
            {
                f"{MARKUP}.ipynb": answered(
                    edit=lambda c: cell(PRINTS) if "def gate_rows" in c["source"] else c
                )
            }
        ),
    }
    before = contents(write(root / "in", files))
    grade(root / "in", root / "out")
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
    grade(graded / "all", graded / "out", replace=True)
    said = capsys.readouterr().out
    assert "all: 3 notebooks answer the same exercise" in said and "one learner, all." in said


def test_the_report_ranks_misconceptions_and_names_bad_files(first_run):
    text = " ".join(re.sub("<[^>]+>", "", page(first_run, "report.html")).split())
    assert re.findall(r"\d of 8: [a-z -]+\. Teach [^.]+", text) == [
        f"2 of 8: rows taken for hidden. Teach chapter 04, section {SLIPPED.section} again"
    ]
    assert "corrupt.ipynb: It is not a readable notebook" in text


def test_feedback_explains_each_lost_mark(first_run):
    text = page(first_run, "feedback/ليلى.html")
    assert SLIPPED.explanation[:20] in text and "Markdown or raw cell" in text


def test_feedback_names_the_chapters_that_earned_nothing(first_run):
    assert "No answers were found for these chapters: 00, 01, 02, 03, 05," in page(
        first_run, "feedback/ليلى.html"
    )
    assert "Chapters not attempted: 00, 01, 02, 03, 04," in page(first_run, "feedback/fresh.html")
    assert "No answers were found" not in page(first_run, "feedback/solver.html")


def test_names_and_output_stay_text(first_run):
    row = outputs.Row(MARKUP, "a.html", {"lstm_step": "failed"}, {"lstm_step": "c-before-h"}, [])
    report = "".join(outputs.report([row], [GATES], [MARKUP], sandboxed=True))
    for text in (report, page(first_run, "feedback/markup.html")):
        assert "<img" not in text and text.count("&lt;img") >= 2


def test_every_learner_has_a_page_of_their_own_on_any_system():
    names = ["ana", "Ana", "a:b", "a?b", "a_b", "NUL", "..", "李" * 80, "李" * 81, "Ana"]
    pages = [f"{stem}.html" for stem in outputs.file_stems(names)]
    assert len({page.casefold() for page in pages}) == len(names)
    assert not [p for p in pages if re.search(r"[:?/]|^NUL\b|^\.", p) or len(p.encode()) > 255]


def test_grading_again_runs_nothing_and_changes_nothing(graded, capsys):
    before = contents(graded)
    grade(graded / "in", graded / "out")
    assert "Notebooks run: 0." in capsys.readouterr().out
    assert contents(graded) == before


def test_an_interrupted_run_resumes_and_what_it_replaces_is_kept(graded, capsys, monkeypatch):
    out = write(graded / "out", {"notes.txt": b"mine", "grades.csv": b"edited by hand"})
    write(graded / "in", {"=1+1.ipynb": answered("# mended")})
    before = {path: data for path, data in contents(out).items() if path.parts[0] != STATE}

    def interrupt(row, *rest, feedback=outputs.feedback):
        if row.name == "=1+1":
            raise KeyboardInterrupt
        return feedback(row, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outputs, "feedback", interrupt)
        grade(graded / "in", out)
    grade(graded / "in", out)
    assert "Notebooks run: 0." in capsys.readouterr().out
    assert grades(out)["'=1+1"]["total"] == str(len(IDS))
    assert set(before.values()) <= set(contents(out).values())
    assert "corrections.csv" in page(graded, "report.html")
    assert (out / "notes.txt").read_bytes() == b"mine"


def test_it_can_be_limited_to_chapters_and_write_beside_the_submissions(graded, capsys):
    out = (graded / "out").rename(graded / "in/out")
    grade(graded / "in", out, [4])
    assert list(grades(out)["solver"]) == [*IDS, "total"]
    assert "out" not in grades(out)
    assert "not sandboxed" in capsys.readouterr().out


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_store(tmp_path), pytest.raises(CourseError, match="Another"), open_store(tmp_path):
        pass


def test_no_stored_result_holds_our_sentences(first_run):
    stored = "".join(
        json.dumps(json.loads(data))
        for data in contents(first_run / "out" / STATE).values()
        if data
    )
    assert "rows-taken-for-hidden" in stored and "should" not in stored and "Your" not in stored


def test_a_late_file_alone_is_refused_and_beside_the_class_is_added(graded):
    out, late = graded / "out", write(graded, {"Late.ipynb": answered()}) / "Late.ipynb"
    before, class_ = contents(out), set(grades(out))
    with pytest.raises(CourseError, match=r"(?s)would vanish.*solver.*LATE_WORK.*--replace"):
        grade(late, out)
    assert contents(out) == before
    grade([graded / "in", late], out)
    assert set(grades(out)) == class_ | {"Late"}


def test_stale_pages_leave_and_the_earlier_reports_links_work(graded):
    out = graded / "out"
    (graded / "in/corrupt.ipynb").unlink()
    grade(graded / "in", out, replace=True)
    assert not (out / "feedback/corrupt.html").exists()
    [earlier] = (out / "earlier").iterdir()
    links = set(re.findall(r'href="(feedback[^"]+)', (earlier / "report.html").read_text("utf-8")))
    assert len(links) == 8 and all((earlier / unquote(link)).is_file() for link in links)


def test_a_correction_lasts_and_a_wrong_one_is_refused(graded):
    out, header = graded / "out", b"Learner;Exercise;Mark;Reason\n"
    write(
        out, {"corrections.csv": header + b"fresh;lstm_step;1;Shown on paper.\nsolver;gate_rows;0;"}
    )
    grade(graded / "in", out)
    assert (grades(out)["fresh"]["total"], grades(out)["solver"]["gate_rows"]) == ("1", "0")
    assert "Shown on paper." in page(graded, "feedback/fresh.html")
    write(out, {"corrections.csv": header + b"frehs;lstm_step;1"})
    with pytest.raises(
        CourseError, match="line 2: There is no learner frehs. Did you mean 'fresh'"
    ):
        grade(graded / "in", out)


def test_results_among_unpacked_submissions_are_nobodys_work(graded):
    shutil.copytree(graded / "in", graded / "out", dirs_exist_ok=True)
    assert {each.name for each in find_learners([graded / "out"], SHEETS).learners} == {
        each.name for each in find_learners([graded / "in"], SHEETS).learners
    }


def test_a_timeout_is_listed_and_never_kept(tmp_path, capsys):
    write(tmp_path, {"Ana.ipynb": notebook("def cell_sizes(w):\n    while True: pass")})
    grade(tmp_path / "Ana.ipynb", tmp_path / "out", [4], limits=Limits(seconds=0.5))
    assert "ran out of time twice: cell_sizes" in capsys.readouterr().out
    assert "ran out of time twice" in page(tmp_path, "report.html")
    assert not any(b"cell_sizes" in data for data in contents(tmp_path / "out" / STATE).values())


def test_an_unnamed_failure_of_the_whole_class_leads_and_the_weakest_is_named():
    statuses = dict.fromkeys(IDS, "passed") | {"fuse_cell": "failed"}
    rows = [outputs.Row(name, f"{name}.html", statuses, {}, []) for name in ("Ana", "Ben")]
    weak = {"fuse_cell": "failed", "lstm_step": "failed"}
    rows.append(outputs.Row("Cy", "c.html", weak, {"lstm_step": "c-before-h"}, []))
    text = " ".join(
        re.sub("<[^>]+>", "", "".join(outputs.report(rows, [GATES], [], False))).split()
    )
    assert re.search(r"went wrong\. 3 of 3: chapter 04, fuse_cell", text)
    assert re.findall(r"(\w+): passed \d+ of", text) == ["Cy"]
    assert "could have read the keys" in text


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
        grade(tmp_path / source, tmp_path / out, chapters)
    assert contents(tmp_path) == before
