"""A learner's own copy of a course: its notebooks, their progress, and JupyterLab on it."""

from course.workspace.folder import (
    DEFAULT,
    MARKER,
    find,
    new_backup,
    prepare,
    restore,
    spoken_language,
    start,
    update,
)
from course.workspace.originals import FOLDERS, ROLES, material, source

__all__ = [
    "DEFAULT",
    "FOLDERS",
    "MARKER",
    "ROLES",
    "find",
    "material",
    "new_backup",
    "prepare",
    "restore",
    "source",
    "spoken_language",
    "start",
    "update",
]
