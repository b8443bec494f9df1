"""A Chinese camp: the menus, a chapter, its slides, handing in and the gradebook."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from course.language import _, speaking
from course.workspace.launching import FIRST_NOTEBOOK
from tests.grading.handing_in import notebook, table, write
from tests.lab import PATIENCE_MS, Lab, chromium, chromium_path, serve

SHEET = "exercises/00_start_here.ipynb"
CAMP = 'language = "zh"\nclass_list = "class.csv"\n[[assignment]]\nname = "first"\nchapters = [0]'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("camp")


@pytest.fixture(scope="module")
def lab(folder, needs):
    needs(chromium_path(), "Chromium, on PATH or in COURSE_CHROMIUM")
    (folder / "camp.toml").write_text(CAMP)
    with serve(folder, "--camp", "camp.toml") as server, chromium() as browser, speaking("zh"):
        yield Lab(browser, server)


def test_a_chinese_chapter_runs_and_takes_a_prediction(lab):
    lab.open(FIRST_NOTEBOOK)
    lab.run_all()
    question = lab.notebook.locator(".course-question").first
    question.get_by_role("textbox").fill("（批次，特征）")
    question.get_by_role("textbox").press("Enter")
    expect(question).to_contain_text(_("✓ Right"))
    assert _("✓ Right") != "✓ Right" and lab.errors() == []


def show_a_prediction_on_a_slide(lab):
    lab.open(FIRST_NOTEBOOK)
    lab.run_all()
    lab.set_cell("predict(", 'predict("00-last-hour")')
    lab.command("deck:start")
    question = lab.notebook.locator(".course-question .course-card").first
    answer = lab.notebook.locator(".jp-CodeCell.course-answer .jp-OutputArea").first
    expect(question).to_be_in_viewport(ratio=1)
    assert question.bounding_box()["width"] > 1000
    expect(answer).to_be_hidden()
    expect(lab.notebook.get_by_text(_("✓ Right"))).to_be_hidden()
    lab.notebook.get_by_role("button", name=_("Show the answer")).click()
    expect(answer).to_be_visible()
    lab.command("deck:stop")


def hand_in_an_answer_that_was_not_saved(lab, path):
    lab.open(SHEET)
    lab.set_cell("def latest_rentals", "def latest_rentals(x):\n    return x[:, -1, 0]")
    lab.run_all()
    form = lab.notebook.locator(".course-question")
    form.get_by_role("textbox").fill("2026001")
    form.get_by_role("button").click()
    expect(form).to_contain_text("2026001", timeout=PATIENCE_MS)
    with lab.page.expect_download() as download:
        form.get_by_role("link").click()
    download.value.save_as(path)


def test_a_camp_from_a_slide_to_the_gradebook(lab, folder, monkeypatch):
    def course(*arguments):
        subprocess.run([sys.executable, "-m", "course", *arguments], cwd=folder, check=True)

    monkeypatch.delenv("COURSE_LANG")
    expect(lab.page.locator(".lm-MenuBar-itemLabel").first).to_have_text("文件")
    show_a_prediction_on_a_slide(lab)
    hand_in_an_answer_that_was_not_saved(lab, folder / "in/download (1).zip")
    course("start", "ben", "--camp", "camp.toml", "--lang", "en", "--no-launch")
    sheet = folder / "ben" / SHEET
    sheet.write_bytes(
        sheet.read_bytes().replace(b"raise NotImplementedError  #", b"return x[:, -1]  #")
    )
    course("submit", "--id", "2026002", "--workspace", "ben", "--out", "in/download (2).zip")
    right = notebook("def latest_rentals(x): return x[..., 0][:, -1]")
    listed = "id,name\n2026001,张伟\n2026002,Ben\n2026003,李娜\n"
    write(folder, {"in/李娜.ipynb": right, "class.csv": listed.encode()})
    course("grade", "in", "--out", "out", "--camp", "camp.toml", "--workers", "1")
    marks = [
        (row["learner"], row["total"], row["pass"]) for row in table(folder / "out/gradebook.csv")
    ]
    assert marks == [("张伟", "100", "yes"), ("Ben", "0", "no"), ("李娜", "100", "yes")]

    page = lab.page.context.browser.new_page()
    page.goto((folder / "out/report.html").as_uri())
    page.get_by_role("button", name=_("Total")).click()
    expect(page.locator("tbody th").first).to_have_text("Ben")
    page.locator("tbody th a").first.click()
    expect(page.locator("body")).to_contain_text("Not right yet")
    assert _("✓ Passed") in (folder / "out/feedback/张伟.html").read_text(encoding="utf-8")
