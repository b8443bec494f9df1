"""The output folder: results kept for resuming, and files written without losing earlier ones."""

import filecmp
import json
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from course.errors import CourseError
from course.grading.marking import Mark, Result

VERSION = 1
STATE = ".course-grading"
GRADES, REPORT, FEEDBACK, EARLIER = "grades.csv", "report.html", "feedback", "earlier"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._state = folder, folder / STATE
        self.earlier: Path | None = None  # where this run has put the files that it replaced
        self._moving = threading.Lock()

    def recall(self, key: str) -> Result | None:
        try:
            kept = json.loads((self._state / f"{key}.json").read_bytes())
            marks = {id: Mark(**fields) for id, fields in kept["marks"].items()}
            return Result(marks, kept["cell_errors"]) if kept["version"] == VERSION else None
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def remember(self, key: str, result: Result) -> None:
        text = json.dumps({"version": VERSION, **asdict(result)})
        with self._moving:
            self._draft([text]).replace(self._state / f"{key}.json")

    def publish(self, name: str, pieces: Iterable[str]) -> None:
        """Write a file in one step. A different file of that name is first moved to earlier/."""
        draft, target = self._draft(pieces), self.folder / name
        if target.is_file() and filecmp.cmp(draft, target, shallow=False):
            draft.unlink()
            return
        if os.path.lexists(target):
            kept = self._earlier() / name
            kept.parent.mkdir(exist_ok=True)
            target.rename(kept)
        target.parent.mkdir(exist_ok=True)
        draft.replace(target)

    def _draft(self, pieces: Iterable[str]) -> Path:
        draft = self._state / f"{threading.get_ident()}.partial"
        # A learner's text may hold half a surrogate pair.
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(pieces)
        return draft

    def _earlier(self) -> Path:
        with self._moving:
            if self.earlier is None:
                (self.folder / EARLIER).mkdir(exist_ok=True)
                prefix = f"{datetime.now():%Y%m%d-%H%M%S}-"
                self.earlier = Path(tempfile.mkdtemp(prefix=prefix, dir=self.folder / EARLIER))
            return self.earlier


def _claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a folder for --out.")
    label = folder / STATE / "format.json"
    if not label.exists():
        if taken := [name for name in (GRADES, REPORT, FEEDBACK) if os.path.lexists(folder / name)]:
            raise CourseError(
                f"{folder / taken[0]} was not written by `course grade`, which needs that name. "
                "Move it, or choose another folder for --out."
            )
        label.parent.mkdir(parents=True, exist_ok=True)
        label.write_text(json.dumps({"version": VERSION}), encoding="utf-8")
    try:
        is_newer = json.loads(label.read_bytes())["version"] > VERSION
    except (ValueError, LookupError, TypeError):
        raise CourseError(f"{label} is damaged. Choose another folder for --out.") from None
    if is_newer:
        raise CourseError(
            f"{folder} was written by a newer release. Update the course, or choose another folder."
        )


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    _claim(folder)
    try:
        with FileLock(folder / STATE / "lock", timeout=0):
            yield Store(folder)
    except Timeout:
        raise CourseError(f"Another `course grade` is writing to {folder}.") from None
