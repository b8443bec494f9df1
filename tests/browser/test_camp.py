"""A learner at a Chinese camp: the menus, the first chapter, and handing in."""

import zipfile

import pytest
from playwright.sync_api import expect

from course.language import _, edition, speaking
from course.workspace.launching import FIRST_NOTEBOOK
from tests.lab import PATIENCE_MS, Lab, chromium, chromium_path, serve
from tests.material import ROOT

SHEET = "exercises/00_start_here.ipynb"
CAMP = 'language = "zh"\n[[assignment]]\nname = "first"\nchapters = [0]'


@pytest.fixture(scope="module")
def lab(tmp_path_factory, needs):
    needs(chromium_path(), "Chromium, on PATH or in COURSE_CHROMIUM")
    folder = tmp_path_factory.mktemp("camp")
    (folder / "camp.toml").write_text(CAMP)
    with serve(folder, "--camp", "camp.toml") as server, chromium() as browser, speaking("zh"):
        yield Lab(browser, server)


@pytest.mark.skipif(
    not (edition(ROOT, "zh") / "compiled/ch00.mo").exists(), reason="No Chinese edition is built."
)
def test_a_chinese_chapter_runs_and_takes_a_prediction(lab):
    lab.open(FIRST_NOTEBOOK)
    lab.run_all()
    question = lab.notebook.locator(".course-question").first
    question.get_by_role("textbox").fill("（批次，特征）")
    question.get_by_role("textbox").press("Enter")
    expect(question).to_contain_text(_("✓ Right"))
    assert _("✓ Right") != "✓ Right" and lab.errors() == []


def test_the_button_hands_in_an_answer_that_was_not_saved(lab):
    expect(lab.page.locator(".lm-MenuBar-itemLabel").first).to_have_text("文件")
    lab.open(SHEET)
    lab.set_cell("def latest_rentals", "def latest_rentals(x):\n    return x[:, -1, 0]")
    lab.run_all()
    form = lab.notebook.locator(".course-question")
    form.get_by_role("textbox").fill("2026001")
    form.get_by_role("button").click()
    expect(form).to_contain_text("2026001", timeout=PATIENCE_MS)
    with lab.page.expect_download() as download:
        form.get_by_role("link").click()
    assert b"return x[:, -1, 0]" in zipfile.ZipFile(download.value.path()).read(SHEET)
