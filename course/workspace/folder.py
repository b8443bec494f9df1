"""A learner's own copy of the notebooks. Nothing here overwrites their work."""

import os
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from course.errors import CourseError

FOLDERS = ("notebooks", "exercises", "solutions")
MARKER = ".course-workspace"
DEFAULT = Path("workspace")


def material() -> Path:
    """The folder of the original notebooks: inside an installed wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "material" if (package / "material").is_dir() else package.parent


def find(start: Path | None = None) -> Path | None:
    """The workspace that `COURSE_WORKSPACE` names, or else the nearest one around `start`."""
    if named := os.environ.get("COURSE_WORKSPACE"):
        return Path(named)
    here = (start or Path.cwd()).resolve()
    return next((folder for folder in (here, *here.parents) if (folder / MARKER).is_file()), None)


def _copy(original: Path, target: Path) -> None:
    """Copy in one step, so that an interruption leaves no half notebook to be kept for ever."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    shutil.copyfile(original, partial)
    partial.replace(target)


def start(workspace: Path, solutions: bool = True) -> list[Path]:
    """Give the workspace every notebook that it lacks, and return those."""
    if workspace.exists() and not workspace.is_dir():
        raise CourseError(f"{workspace} is a file. Name a folder for the workspace.")
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / MARKER).touch()
    added = []
    for folder in FOLDERS if solutions else FOLDERS[:2]:
        for original in sorted((material() / folder).glob("*.ipynb")):
            target = workspace / folder / original.name
            if not os.path.lexists(target):
                _copy(original, target)
                added.append(target)
    return added


def new_backup(workspace: Path, chapter: int) -> Path:
    """An empty folder for what a reset replaces."""
    if workspace.resolve() == material():
        raise CourseError(
            "This folder holds the course's originals, so there is nothing to restore them from. "
            "Run `course start` to get a workspace of your own."
        )
    (workspace / "backups").mkdir(exist_ok=True)
    prefix = f"{chapter:02}-{datetime.now():%Y%m%d-%H%M%S}-"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=workspace / "backups"))


def restore(workspace: Path, notebook: str, backup: Path) -> list[Path]:
    """Put a chapter's notebooks back as they were shipped, after copying them to `backup`."""
    # A workspace made without the solutions stays without them.
    folders = FOLDERS if (workspace / "solutions").is_dir() else FOLDERS[:2]
    targets = [workspace / folder / notebook for folder in folders]
    for folder, target in zip(folders, targets):
        if target.exists():
            _copy(target, backup / folder / notebook)
        _copy(material() / folder / notebook, target)
    return targets
