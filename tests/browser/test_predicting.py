"""One learner's two sittings with a chapter's predictions, in JupyterLab's default set-up."""

import json

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

from course import packs, workspace
from course.packs.presenting import present
from course.workspace import progress
from tests.lab import PATIENCE_MS, Lab, chromium, chromium_path, serve

CHAPTER = "notebooks/00_questions.ipynb"  # first by name, so that it is the one that opens


def write_chapter(path):
    cells = [new_code_cell("import time\nfrom course import predict")]
    cells += [new_markdown_cell("A long way down.\n\n" * 10) for _ in range(10)]
    for id in ("01-steps", "04-gates", "07-flat"):
        stored = [new_output("stream", text=f"OUTPUT {id}\n")]
        answer = {"metadata": {"tags": ["answer"]}}
        cells += [
            new_code_cell(f'predict("{id}")'),
            new_code_cell(f'print("output {id}".upper())  # CODE', outputs=stored, **answer),
            new_markdown_cell(f"REASON {id}", **answer),
        ]
    notebook = new_notebook(cells=cells)
    notebook.metadata.course = {"role": "chapter", "chapter": 0}
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    present(notebook, "notebooks", 0, packs.built_in())
    nbformat.write(notebook, path)


def in_sight(lab):
    """The parts of the answers that can be read."""
    expect(lab.notebook.locator(".jp-Cell.course-answer")).to_have_count(6)
    words = []
    for cell in lab.notebook.locator(".jp-Cell.course-answer").all():
        cell.evaluate("cell => cell.scrollIntoView()")
        lab.page.wait_for_timeout(200)
        words += [word for word in ("CODE", "OUTPUT", "REASON") if word in cell.inner_text()]
    return words


def first_sitting(lab):
    assert in_sight(lab) == []
    lab.run_all()
    forms = lab.notebook.locator(".course-question")
    expect(forms).to_have_count(3, timeout=PATIENCE_MS)
    assert in_sight(lab) == [] and lab.errors() == []

    number, shape = forms.nth(0), forms.nth(1)
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    lab.page.evaluate(f"void {kernel}.requestExecute({{code: 'time.sleep(3)'}})")
    number.get_by_role("textbox").press_sequentially("288\n")
    expect(number).to_contain_text("✓ Right")
    assert in_sight(lab) == ["CODE", "OUTPUT", "REASON"]

    box = shape.get_by_role("textbox")
    box.fill("(B, 4H")
    box.press("Enter")
    expect(shape).to_contain_text("Try again")
    box.fill("(B, H)")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.fill("（批次，4H）")
    box.press("Shift+Enter")
    expect(shape).to_contain_text("✓ Right")
    lab.command("docmanager:save")
    lab.page.wait_for_timeout(2000)  # JupyterLab saves its layout a moment after it changes


def second_sitting(lab):
    expect(lab.notebook.locator(".jp-Cell.jp-mod-active")).to_contain_text("04-gates")
    expect(lab.notebook.locator(".jp-Cell.jp-mod-active")).to_be_in_viewport()
    lab.page.keyboard.press("Escape")  # the page holds that place until the learner acts
    assert in_sight(lab) == ["CODE", "OUTPUT", "REASON"] * 2
    lab.notebook.get_by_role("button", name="Show the answer").click()
    assert in_sight(lab) == ["CODE", "OUTPUT", "REASON"] * 3
    lab.run_all()
    forms = lab.notebook.locator(".course-question")
    expect(forms.first).to_contain_text("✓ Right", timeout=PATIENCE_MS)
    expect(forms.first.get_by_role("textbox")).to_have_value("288")
    forms.last.get_by_role("button").first.click()
    expect(forms.last.locator(".picked")).to_be_disabled()


def test_answers_are_hidden_marked_as_typed_and_remembered(tmp_path, needs):
    needs(chromium_path(), "Chromium, on PATH or in COURSE_CHROMIUM")
    place = tmp_path / "workspace"
    workspace.start(place)
    write_chapter(place / CHAPTER)
    with chromium() as browser:
        for sitting in (first_sitting, second_sitting):
            with serve(tmp_path, windowing=None) as server:
                lab = Lab(browser, server, opens=CHAPTER)
                sitting(lab)
                lab.page.close()
    saved = progress.read(place)
    assert saved["answers"] == {"01-steps": "288", "04-gates": "（批次，4H）", "07-flat": "a"}
    assert saved["predictions"]["04-gates"] == {"passed": True, "attempts": 1}
    notebook = json.loads((place / CHAPTER).read_bytes())
    assert "widgets" not in notebook["metadata"] and "jupyter.widget" not in json.dumps(notebook)
