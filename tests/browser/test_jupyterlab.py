"""The course as a learner meets it: `course start`, real JupyterLab and Chromium."""

import urllib.error
import urllib.request

import nbformat
import pytest
from playwright.sync_api import expect

from course.catalog import CHAPTERS, EXERCISES
from course.widgets import explorers
from course.workspace import progress
from tests.lab import PATIENCE_MS, Lab, chromium, chromium_path, serve

SHEET = "exercises/00_start_here.ipynb"
ANSWER = "def latest_rentals(x):\n    return {rentals}\ncheck(latest_rentals)"
SLOW_WIDGET = """import anywidget
class Slow(anywidget.AnyWidget):
    _esm = '''await new Promise(done => setTimeout(done, 2500));
        export default { render({ el }) { el.className = "slow"; el.append("drawn"); } };'''
Slow()"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(folder, needs):
    needs(chromium_path(), "Chromium, on PATH or in COURSE_CHROMIUM")
    with serve(folder) as details:
        yield details


@pytest.fixture(scope="module")
def lab(server):
    with chromium() as browser:
        yield Lab(browser, server)


@pytest.fixture(scope="module")
def gallery(lab, folder):
    """A notebook with one cell for each widget, all run."""
    sources = [f"from {f.__module__} import {name}\n{name}()" for name, f in explorers().items()]
    notebook = nbformat.read(folder / "workspace" / SHEET, as_version=4)
    notebook.cells = list(map(nbformat.v4.new_code_cell, [*sources, SLOW_WIDGET]))
    nbformat.write(notebook, folder / "workspace/gallery.ipynb")
    lab.open("gallery.ipynb")
    lab.run_all()
    assert lab.errors() == []


def test_the_server_is_on_loopback_and_wants_its_token(server):
    assert server["hostname"] == "127.0.0.1" and len(server["token"]) >= 32
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{server['url']}api/contents")


def test_a_chapter_shows_its_pictures_before_it_is_run_and_no_pop_up(lab):
    expect(lab.notebook.locator(".jp-RenderedSVG").last).to_be_visible()
    assert lab.page.locator(".Toastify__toast").count() == 0


def test_solving_an_exercise_shows_in_the_progress(lab, folder):
    lab.open(SHEET)
    for rentals, reply, passed in (
        ("x[:, -1]", "is not right yet", 0),
        ("x[:, -1, 0]", "passed", 1),
    ):
        lab.set_cell("def latest_rentals", ANSWER.format(rentals=rentals))
        lab.run_all()
        expect(lab.notebook).to_contain_text(f"latest_rentals {reply}", timeout=PATIENCE_MS)
        expect(lab.notebook).to_contain_text(f"{passed} of {len(EXERCISES)} exercises passed")
    assert progress.read(folder / "workspace")["exercises"]["latest_rentals"]["attempts"] == 2
    lab.notebook.get_by_role("link", name="Cheat sheet").click()
    expect(lab.page.locator(".jp-MarkdownViewer table").first).to_be_visible()
    lab.open(SHEET)
    lab.notebook.locator(".course-card").get_by_role("link", name="Next:").click()
    lab.wait_for(f"notebooks/{CHAPTERS[1].notebook}")
    tabs = lab.page.locator("#jp-main-dock-panel .course-tab").all_inner_texts()
    assert sorted(tabs) == ["Chapter", "Chapter", "Exercises"]


def test_a_widget_that_is_slow_to_load_is_still_drawn(lab, gallery):
    expect(lab.notebook.locator(".slow")).to_have_text("drawn")


@pytest.mark.parametrize("name", explorers())
def test_a_widget_answers_the_pointer_and_the_keyboard(lab, gallery, name):
    lab.open("gallery.ipynb")
    cell = lab.notebook.locator(".jp-CodeCell", has_text=f"import {name}")
    stage, note = cell.locator(".course-stage"), cell.locator(".course-note")
    target = stage.locator(".c[data-note]").last
    target.hover()
    expect(note).to_have_text(target.get_attribute("data-note"))
    keys = " ".join(target.get_attribute(f"data-{each}") or "" for each in ("key", "links")).split()
    linked = sum(stage.locator(f'.c[data-key="{key}"]').count() for key in set(keys))
    expect(stage.locator(".lit[data-key]")).to_have_count(linked)
    lab.page.mouse.move(0, 0)
    stage.press("ArrowRight")
    expect(stage.locator(".pointed")).to_have_count(1)

    before = stage.locator("svg").element_handle()
    text = before.inner_html()
    if (handle := cell.locator(".noUi-handle").first).count():
        at_top = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
        handle.press("ArrowLeft" if at_top else "ArrowRight")
    elif (menu := cell.locator("select").first).count():
        menu.press("ArrowDown")
    else:
        cell.locator(".widget-toggle-button:not(.mod-active)").first.press("Enter")
    lab.page.wait_for_function("old => !old.isConnected", arg=before)
    assert stage.locator("svg").inner_html() != text
