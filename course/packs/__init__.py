"""A pack is a course in a folder: a manifest, notebooks and their keys."""

import os
from functools import cache
from pathlib import Path

from course import workspace
from course.packs.pack import Pack

__all__ = ["Pack", "built_in", "load", "named"]

_loaded = cache(Pack)


def load(folder: Path) -> Pack:
    """The pack in this folder. Its keys are code, so only a folder that a user named is loaded."""
    return _loaded(folder.resolve())


def built_in() -> Pack:
    return load(workspace.material())


def named(folder: Path | None = None) -> Pack:
    """The pack in `folder`, or else the one that `COURSE_PACK` names, or else the built-in one."""
    chosen = folder or os.environ.get("COURSE_PACK")
    return load(Path(chosen)) if chosen else built_in()
