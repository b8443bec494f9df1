"""A learner's own copy of the notebooks. Nothing here loses their work."""

import json
import os
import tempfile
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from course.errors import CourseError
from course.language import _
from course.workspace import settings
from course.workspace.originals import material, source
from course.workspace.updating import Updater

MARKER = ".course-workspace"
DEFAULT = Path("workspace")


@dataclass
class Changes:
    """What happened to a workspace's files, each named by its place there."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)  # out of date, but changed by the learner
    backup: Path | None = None


def find(start: Path | None = None) -> Path | None:
    """The workspace that `COURSE_WORKSPACE` names, or else the nearest one around `start`."""
    if named := os.environ.get("COURSE_WORKSPACE"):
        return Path(named)
    here = (start or Path.cwd()).resolve()
    return next((folder for folder in (here, *here.parents) if (folder / MARKER).is_file()), None)


def spoken_language() -> str:
    """The nearest workspace's language, or nothing. Every message needs it, so it makes none."""
    try:
        folder = find()
        return (
            str(json.loads((folder / settings.FILE_NAME).read_bytes())["language"])
            if folder
            else ""
        )
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def prepare(workspace: Path, pack: Path | None = None, **choices: Any) -> Changes:
    """Add what is missing, and update what the learner has not changed.

    `choices` are settings. They are remembered, so one that is None stays as it was.
    """
    if workspace.exists() and not workspace.is_dir():
        raise CourseError(_("{path} is a file. Name a folder for the workspace.", path=workspace))
    given = {name: value for name, value in choices.items() if value is not None}
    chosen = replace(settings.read(workspace), **given)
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
    settings.write(workspace, chosen)
    (workspace / MARKER).touch()
    if workspace.samefile(source(workspace)):
        return Changes()
    updater = Updater(workspace)
    changes = Changes(added=updater.missing())
    for name in changes.added:
        updater.replace(name)
    for name in updater.outdated():
        if updater.is_untouched(name):
            updater.replace(name)
            changes.updated.append(name)
        else:
            changes.waiting.append(name)
    return changes


def start(workspace: Path, solutions: bool | None = None) -> list[Path]:
    """`prepare` as it was first released: returns the files that were added."""
    return [workspace / name for name in prepare(workspace, solutions=solutions).added]


def update(workspace: Path, pack: Path | None = None, **choices: Any) -> Changes:
    """Update the changed files too, after a backup. Only those that cannot be read still wait."""
    changes = prepare(workspace, pack, **choices)
    changed, changes.waiting = changes.waiting, []
    if changed:
        updater, changes.backup = Updater(workspace), new_backup(workspace)
        for name in changed:
            try:
                updater.carry_over(name, changes.backup)
                changes.updated.append(name)
            except CourseError:
                changes.waiting.append(name)
    return changes


def new_backup(workspace: Path, chapter: int | None = None) -> Path:
    """An empty folder for what a chapter's reset, or else an update, replaces."""
    if workspace.samefile(source(workspace)):
        raise CourseError(
            _(
                "This folder holds the course's originals, so there is nothing to restore them "
                "from. Run `course start` to get a workspace of your own."
            )
        )
    (workspace / "backups").mkdir(exist_ok=True)
    label = "update" if chapter is None else f"{chapter:02}"
    prefix = f"{label}-{datetime.now():%Y%m%d-%H%M%S}-"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=workspace / "backups"))


def restore(workspace: Path, notebook: str, backup: Path) -> list[Path]:
    """Put a chapter's notebooks back as they were shipped, after copying them to `backup`."""
    updater = Updater(workspace)
    names = [name for name in updater.originals if Path(name).name == notebook]
    for name in names:
        updater.back_up(name, backup)
        updater.replace(name)
    return [workspace / name for name in names]
