"""Real JupyterLab, started by `course start` and driven in Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from course.workspace.launching import FIRST_NOTEBOOK

PATIENCE_MS = 120_000
expect.set_options(timeout=30_000)


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("COURSE_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=flags)
        yield browser
        browser.close()


@contextmanager
def serve(folder, *more, windowing="none"):
    """Run `course start` in an empty folder with Jupyter settings of its own; yield its details."""
    # With "none", every cell is laid out, so a picture of the page is whole.
    if windowing:
        plugin = "@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
        path = folder / "config/lab/user-settings" / plugin
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"windowingMode": windowing}), encoding="utf-8")
    env = {name: value for name, value in os.environ.items() if not name.startswith("COURSE_")}
    env |= {
        f"JUPYTER_{name.upper()}_DIR": str(folder / name) for name in ("config", "data", "runtime")
    }
    options = [
        "--no-browser",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
    ]
    log = folder / "server.log"
    shutil.rmtree(folder / "runtime", ignore_errors=True)
    with log.open("wb") as output:
        command = [sys.executable, "-m", "course", "start", *options, *more]
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    try:
        while b"is running at" not in log.read_bytes():
            assert server.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.2)
        yield json.loads(next((folder / "runtime").glob("jpserver-*.json")).read_bytes())
    finally:
        server.terminate()
        server.wait(30)


class Lab:
    """One browser tab, at a laptop's size."""

    def __init__(self, browser, server, opens=FIRST_NOTEBOOK):
        self.page = browser.new_page(viewport={"width": 1366, "height": 900})
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.goto(f"{server['url']}?token={server['token']}")
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => null)")
        self.wait_for(opens)

    def command(self, name, arguments=None):
        script = "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)"
        self.page.evaluate(script, [name, arguments or {}])

    def open(self, path):
        self.command("docmanager:open", {"path": path})
        self.wait_for(path)

    def wait_for(self, path):
        self.page.wait_for_function(
            """path => {
                const panel = jupyterapp.shell.currentWidget;
                return panel?.context?.path === path && panel.context.isReady
                    && panel.sessionContext.session?.kernel?.status === 'idle';
            }""",
            arg=path,
        )
        self.notebook = self.page.locator(
            self.page.evaluate("'#' + jupyterapp.shell.currentWidget.id")
        )

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.page.wait_for_timeout(1000)  # widgets draw a moment after their cell has finished

    def set_cell(self, containing, source):
        """Replace the code cell that holds some text, and make it the active one."""
        self.page.evaluate(
            """([containing, source]) => {
                const book = jupyterapp.shell.currentWidget.content;
                const index = book.widgets.findIndex(cell => cell.model.type === 'code'
                    && cell.model.sharedModel.getSource().includes(containing));
                book.widgets[index].model.sharedModel.setSource(source);
                book.deselectAll();
                book.activeCellIndex = index;
            }""",
            [containing, source],
        )

    def errors(self):
        """Tracebacks, warnings and widgets that failed to draw."""
        troubles = (
            '[data-mime-type="application/vnd.jupyter.stderr"], .jupyter-widgets-error-widget'
        )
        return self.notebook.locator(troubles).all_inner_texts()
