"""Open JupyterLab on a workspace."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from jupyter_core.paths import jupyter_config_dir

from course.language import LOCALES
from course.workspace import settings

FIRST_NOTEBOOK = "notebooks/00_start_here.ipynb"
EXTENSIONS = Path(__file__).with_name("labextensions")
LAYOUT = ".jupyter-layout"  # the tabs that were open, and the place in each


def _opening(workspace: Path) -> str:
    """Where the learner left off, or else the first chapter."""
    first = min(workspace.glob("notebooks/*.ipynb"), default=None)
    if first is None or any(workspace.glob(f"{LAYOUT}/*")):
        return "/lab"
    return f"/lab/tree/notebooks/{quote(first.name)}"


def lab_settings(workspace: Path) -> str:
    """A copy of JupyterLab's settings with menus in the workspace's language. Empty for English."""
    if not (locale := LOCALES.get(settings.read(workspace).language)):
        return ""
    own = workspace / f".jupyter-settings-{locale}"
    chooser = own / "@jupyterlab/translation-extension/plugin.jupyterlab-settings"
    if not chooser.exists():
        if (usual := Path(jupyter_config_dir()) / "lab/user-settings").is_dir():
            shutil.copytree(usual, own, dirs_exist_ok=True)
        settings.write_whole(chooser, json.dumps({"locale": locale}).encode())
    return str(own)


def lab_command(workspace: Path, extra: Sequence[str]) -> list[str]:
    """JupyterLab on loopback with its token, unless `extra` says otherwise."""
    defaults = {
        "--ServerApp.root_dir": str(workspace),
        "--FileContentsManager.pre_save_hook": "course.stored_outputs.before_save",
        "--ServerApp.contents_manager_class": "course.workspace.contents.Contents",
        "--ServerApp.ip": "127.0.0.1",
        "--LabApp.default_url": _opening(Path(workspace)),
        "--LabApp.workspaces_dir": str(Path(workspace) / LAYOUT),
        # The installed copy of the extension may be older than an editable package.
        "--LabApp.extra_labextensions_path": str(EXTENSIONS),
    }
    if own := lab_settings(Path(workspace)):
        defaults["--LabApp.user_settings_dir"] = own
    # Jupyter refuses an option that is given twice.
    given = {argument.split("=")[0].rpartition(".")[2].lstrip("-") for argument in extra}
    options = [f"{k}={v}" for k, v in defaults.items() if k.rpartition(".")[2] not in given]
    # Jupyter refuses root by default, and containers have no other user.
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return [sys.executable, "-m", "jupyterlab", *options, *(set(as_root) - set(extra)), *extra]


def launch(workspace: Path, extra: Sequence[str]) -> int:
    """Run JupyterLab until it is stopped, and return its exit status."""
    command = lab_command(workspace.resolve(), extra)
    # The environment need not be activated, yet `course` should work in JupyterLab's terminal.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # These small models gain little from threads, which stall each other on a busy computer.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.pop("COURSE_LANG", None)  # kernels take the language that the workspace now has
    sys.stdout.flush()
    if os.name == "posix":
        os.execv(sys.executable, command)
    # Ctrl-C is JupyterLab's to answer.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)
