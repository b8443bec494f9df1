"""How JupyterLab opens a workspace's notebooks."""

from pathlib import Path
from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

from course.errors import CourseError
from course.workspace.originals import originals, parsed
from course.workspace.stored_outputs import active_outputs


class Contents(AsyncLargeFileManager):
    """A signature covers a whole notebook, so one output of the learner's own on another machine
    would turn every picture into text. This trusts the cells whose outputs are ours."""

    def mark_trusted_cells(self, nb: Any, path: str = "") -> None:
        super().mark_trusted_cells(nb, path)
        doubted = [cell for cell in nb.cells if cell.metadata.get("trusted") is False]
        try:
            original = doubted and originals(Path(self.root_dir)).get(path)
        except (CourseError, OSError):
            return
        if original:
            ours = active_outputs(parsed(path, original))
            for cell in doubted:
                cell.metadata.trusted = active_outputs({**nb, "cells": [cell]}) <= ours
