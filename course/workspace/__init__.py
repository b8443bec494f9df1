"""A learner's own copy of a course: its notebooks, their progress, and JupyterLab on it."""

from course.workspace.folder import (
    DEFAULT,
    FOLDERS,
    MARKER,
    find,
    material,
    new_backup,
    restore,
    source,
    start,
)

__all__ = [
    "DEFAULT",
    "FOLDERS",
    "MARKER",
    "find",
    "material",
    "new_backup",
    "restore",
    "source",
    "start",
]
