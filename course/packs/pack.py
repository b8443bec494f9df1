"""A course as a value. A chapter's key is loaded when it is first needed."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from course import language
from course.errors import CourseError
from course.language import _
from course.packs import cells, keys, manifest

if TYPE_CHECKING:  # importing these loads torch, which `course start` has no use for
    from course.checking import Chapter, Exercise
    from course.checking.prediction import Prediction

KEYS = Path("solutions/keys")
PAPERS = KEYS / "papers.csv"
EXAM_TASKS = Path("solutions/exam/tasks.py")


class Pack:
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, manifest.read(folder)
        language.use_catalogues_of(folder)
        self.key_files: dict[int, Path] = {}
        for path in sorted((folder / KEYS).glob("[!_.]*.py")):
            named = re.fullmatch(r"ch(\d\d)_[^.]+", path.stem)
            if not named or self.key_files.setdefault(int(named[1]), path) != path:
                raise CourseError(
                    _(
                        "{path} needs a name like ch01_topic.py, with a number that no other key "
                        "has. The name of a helper begins with an underscore.",
                        path=path,
                    )
                )
        self.notebooks = {n: f"{path.stem[2:]}.ipynb" for n, path in self.key_files.items()}
        if not (folder / KEYS).is_dir():  # as a private pack is handed out
            sheets = sorted(folder.glob("exercises/[0-9][0-9]_*.ipynb"))
            self.notebooks = {int(path.name[:2]): path.name for path in sheets}
        # An exam lists who sits it, and its keys give each of them their own exercises.
        self.papers = folder / PAPERS if (folder / PAPERS).is_file() else None
        self._chapters: dict[int, Chapter] = {}

    def notebook(self, number: int) -> str:
        """The file name that a chapter has in notebooks/, exercises/ and solutions/."""
        if number not in self.notebooks:
            known = ", ".join(f"{each:02}" for each in self.notebooks)
            raise CourseError(
                _(
                    "There is no chapter {number}. The chapters are {known}.",
                    number=number,
                    known=known,
                )
            )
        return self.notebooks[number]

    def cells(self, folder: str, number: int) -> list[cells.StoredCell]:
        return cells.read(self.folder / folder / self.notebook(number))

    def chapter(self, number: int) -> Chapter:
        if number not in self._chapters:
            self._chapters[number] = self._load(number)
        return self._chapters[number]

    @cached_property
    def chapters(self) -> dict[int, Chapter]:
        return {number: self.chapter(number) for number in self.notebooks}

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        return self._by_id("exercises")

    @cached_property
    def predictions(self) -> dict[str, Prediction]:
        return self._by_id("predictions")

    def exercise(self, id: str) -> Exercise | None:
        return self._find("exercises", id, rf"""\bid *= *["']{re.escape(id)}["']""")

    def prediction(self, id: str) -> Prediction | None:
        return self._find("predictions", id, rf"""["']{re.escape(id)}["']""")

    def paper(self, learner: str) -> list[Exercise]:
        """In an exam, the exercises as they were set for the learner with this id."""
        return [each for path in self.key_files.values() for each in keys.run(path).paper(learner)]

    def _find(self, kind: str, id: str, spelling: str) -> Any:
        """Look first in the key whose text gives the id, so that no other key has to run."""
        pattern = re.compile(spelling.encode())
        files = self.key_files
        for number in sorted(files, key=lambda n: not pattern.search(files[n].read_bytes())):
            for item in getattr(self.chapter(number), kind):
                if item.id == id:
                    return item
        return None

    def _by_id(self, kind: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for number, chapter in self.chapters.items():
            for item in getattr(chapter, kind):
                if item.id in found:
                    message = _("The id `{id}` is used twice.", id=item.id)
                    raise CourseError(keys.fault(self.key_files[number], item.id, message))
                found[item.id] = item
        return found

    def _load(self, number: int) -> Chapter:
        """The key's data, with what only the notebooks know: titles, and the sections' numbers."""
        from course.checking import Chapter, Exercise
        from course.checking.prediction import Prediction

        lesson, name = self.cells("notebooks", number), Path(self.notebook(number))
        if (path := self.key_files.get(number)) is None:
            return Chapter(number, name.stem[3:], cells.title(lesson), [], [])
        module, sections = keys.run(path), cells.sections(lesson)
        statements = cells.statements(self.cells("solutions", number))
        exercises = [
            replace(
                exercise,
                chapter=number,
                title=statements[exercise.id].title
                if exercise.id in statements
                else exercise.title,
                mistakes=[
                    replace(m, section=sections[m.section].number) if m.section in sections else m
                    for m in exercise.mistakes
                ],
            )
            for exercise in keys.listed(module, path, "EXERCISES", Exercise)
        ]
        asks = hasattr(module, "PREDICTIONS")
        predictions = keys.listed(module, path, "PREDICTIONS", Prediction) if asks else []
        titles = {section.number: section.title for section in sections.values()}
        return Chapter(number, name.stem[3:], cells.title(lesson), predictions, exercises, titles)
