"""A learner's own copy of the notebooks. Nothing here overwrites their work."""

import os
import tempfile
from datetime import datetime
from pathlib import Path

from course.errors import CourseError
from course.language import _
from course.workspace import settings
from course.workspace.settings import Settings, write_whole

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


def source(workspace: Path) -> Path:
    """The folder of the pack that a workspace was made from."""
    remembered = settings.read(workspace).pack
    if remembered and not Path(remembered).is_dir():
        raise CourseError(
            _(
                "This workspace uses the pack in {pack}, which is not there. Say where it is now: "
                "`course start {workspace} --pack FOLDER`.",
                pack=remembered,
                workspace=workspace,
            )
        )
    return Path(remembered) if remembered else material()


def originals(workspace: Path, chosen: Settings) -> dict[str, Path]:
    """The notebooks that a workspace should hold, by their place in it."""
    pack = source(workspace)
    return {
        f"{folder}/{original.name}": original
        for folder in (FOLDERS if chosen.solutions else FOLDERS[:2])
        for original in sorted((pack / folder).glob("*.ipynb"))
    }


def start(workspace: Path, solutions: bool | None = None, pack: Path | None = None) -> list[Path]:
    """Give the workspace every notebook that it lacks, and return those. It remembers choices."""
    if workspace.exists() and not workspace.is_dir():
        raise CourseError(_("{path} is a file. Name a folder for the workspace.", path=workspace))
    chosen = settings.read(workspace)
    if pack is not None:
        before = Path(chosen.pack or material())
        if (workspace / MARKER).exists() and before.is_dir() and not before.samefile(pack):
            raise CourseError(
                _(
                    "{workspace} belongs to the pack in {pack}. Name another folder for this one.",
                    workspace=workspace,
                    pack=before,
                )
            )
        chosen.pack = "" if pack.samefile(material()) else str(pack.resolve())
    if solutions is not None:
        chosen.solutions = solutions
    settings.write(workspace, chosen)
    (workspace / MARKER).touch()
    added = []
    for name, original in originals(workspace, chosen).items():
        if not os.path.lexists(workspace / name):
            write_whole(workspace / name, original.read_bytes())
            added.append(workspace / name)
    return added


def new_backup(workspace: Path, chapter: int) -> Path:
    """An empty folder for what a reset replaces."""
    if workspace.resolve() == source(workspace):
        raise CourseError(
            _(
                "This folder holds the course's originals, so there is nothing to restore them "
                "from. Run `course start` to get a workspace of your own."
            )
        )
    (workspace / "backups").mkdir(exist_ok=True)
    prefix = f"{chapter:02}-{datetime.now():%Y%m%d-%H%M%S}-"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=workspace / "backups"))


def restore(workspace: Path, notebook: str, backup: Path) -> list[Path]:
    """Put a chapter's notebooks back as they were shipped, after copying them to `backup`."""
    restored = []
    for name, original in originals(workspace, settings.read(workspace)).items():
        if original.name == notebook:
            if (workspace / name).exists():
                write_whole(backup / name, (workspace / name).read_bytes())
            write_whole(workspace / name, original.read_bytes())
            restored.append(workspace / name)
    return restored
