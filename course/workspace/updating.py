"""Bring a workspace's files up to date, and lose nothing that a learner wrote.

Each file is replaced in one step, and only then noted in the settings. An update that is cut
short can simply be run again: cells of the new release are never taken for the learner's.
"""

import json
import os
from pathlib import Path

from course.errors import CourseError
from course.workspace import merging, settings
from course.workspace.merging import Cell
from course.workspace.originals import originals, parsed, serialised
from course.workspace.settings import write_whole

# The first release kept no record of what it had copied.
FIRST_RELEASE = Path(__file__).with_name("first_release.json")


class Updater:
    def __init__(self, workspace: Path) -> None:
        self.workspace, self.originals = workspace, originals(workspace)
        self.settings = settings.read(workspace)
        self.first = {} if self.settings.pack else json.loads(FIRST_RELEASE.read_bytes())

    def _theirs(self, name: str) -> list[Cell]:
        return parsed(name, (self.workspace / name).read_bytes())["cells"]

    def _ours(self, name: str) -> list[Cell]:
        return parsed(name, self.originals[name])["cells"]

    def _base(self, name: str) -> dict[str, str]:
        return self.settings.cells.get(name) or self.first.get(name, {})

    def _own(self, name: str) -> list[Cell]:
        ours = merging.fingerprint(self._ours(name))
        return merging.own_cells(self._theirs(name), self._base(name), ours)

    def missing(self) -> list[str]:
        return [name for name in self.originals if not os.path.lexists(self.workspace / name)]

    def outdated(self) -> list[str]:
        return [
            name
            for name, contents in self.originals.items()
            if self.settings.releases.get(name) != merging.digest(contents)
        ]

    def is_untouched(self, name: str) -> bool:
        try:
            theirs = list(merging.fingerprint(self._theirs(name)).values())
        except (CourseError, OSError):
            return False
        releases = (self._base(name), merging.fingerprint(self._ours(name)))
        return any(theirs == list(release.values()) for release in releases)

    def back_up(self, name: str, backup: Path) -> None:
        if (self.workspace / name).exists() and not (backup / name).exists():
            write_whole(backup / name, (self.workspace / name).read_bytes())

    def replace(self, name: str, cells: list[Cell] | None = None) -> None:
        """Write the new release of a file, with these cells in place of its own if given."""
        contents = self.originals[name]
        if cells is not None:
            contents = serialised(name, parsed(name, contents) | {"cells": cells})
        write_whole(self.workspace / name, contents)
        self.settings.releases[name] = merging.digest(self.originals[name])
        self.settings.cells[name] = merging.fingerprint(self._ours(name))
        settings.write(self.workspace, self.settings)

    def carry_over(self, name: str, backup: Path) -> None:
        """Replace a file that the learner has changed. A notebook keeps their cells."""
        old, own, new = self._theirs(name), self._own(name), self._ours(name)
        self.back_up(name, backup)
        folder, _slash, file_name = name.partition("/")
        if folder == "notebooks":
            moved = self._move_answers(own, f"exercises/{file_name}", backup)
            own = [cell for cell in own if cell not in moved]
        else:
            own = merging.with_their_needs(own, old, new)
        cells = None if folder == "docs" else merging.merged(old, own, new, self._base(name))
        self.replace(name, cells)

    def _move_answers(self, own: list[Cell], sheet: str, backup: Path) -> list[Cell]:
        """Put answers that were typed in a chapter on its sheet, where that is still blank."""
        if sheet not in self.originals or not any(map(merging.answered, own)):
            return []
        if sheet in self.outdated():
            self.carry_over(sheet, backup)
        cells, done = self._theirs(sheet), self._own(sheet)
        blank = {name for cell in cells if cell not in done for name in merging.answered(cell)}
        if answers := [cell for cell in own if merging.answered(cell) & blank]:
            self.back_up(sheet, backup)
            cells = merging.merged(answers, answers, cells, {})
            self.replace(sheet, cells)
        return [cell for cell in own if merging.text(cell) in map(merging.text, done + answers)]
