"""The output folder: results kept for resuming, and files written without losing earlier ones."""

import filecmp
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from course.errors import CourseError
from course.language import _

VERSION = 1
STATE = ".course-grading"
GRADES, REPORT, FEEDBACK, EARLIER = "grades.csv", "report.html", "feedback", "earlier"
GRADEBOOK, CORRECTIONS = "gradebook.csv", "corrections.csv"
_PUBLISHED = (GRADES, REPORT, FEEDBACK, GRADEBOOK, "canvas.csv", "moodle.csv")
_OURS = (*_PUBLISHED, EARLIER, CORRECTIONS, STATE)


def is_result(path: Path) -> bool:
    """Whether grading wrote it, so that it is nobody's work even among the submissions."""
    if path.name in _OURS:
        return (path.parent / STATE).is_dir()
    if not os.path.isdir(path / STATE):  # noqa: PTH112
        return False
    others = (each for each in path.iterdir() if each.name not in _OURS)
    return not any(each.is_dir() or each.suffix.lower() in (".zip", ".ipynb") for each in others)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._state = folder, folder / STATE
        self.earlier: Path | None = None  # where this run has put the results that it replaced
        self._moving = threading.Lock()

    def recall(self, key: str) -> Any:
        try:
            return json.loads((self._state / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def remember(self, key: str, value: object) -> None:
        with self._moving:
            self._draft([json.dumps(value)]).replace(self._state / f"{key}.json")

    def publish(self, name: str, pieces: Iterable[str]) -> None:
        """Write a file in one step. Before one is replaced, all of them are copied to earlier/."""
        draft, target = self._draft(pieces), self.folder / name
        if target.is_file() and filecmp.cmp(draft, target, shallow=False):
            draft.unlink()
            return
        with self._moving:
            if os.path.lexists(target):
                self._keep_earlier()
            target.parent.mkdir(exist_ok=True)
            draft.replace(target)

    def withdraw_all_but(self, current: Collection[str]) -> None:
        """Move to earlier/ the pages and tables that this run has not written."""
        pages = [f"{FEEDBACK}/{page.name}" for page in (self.folder / FEEDBACK).glob("*.html")]
        tables = self.recall("tables") or []
        for name in {*pages, *(set(tables) & set(_PUBLISHED))} - set(current):
            if (self.folder / name).is_file():
                self._keep_earlier()
                (self.folder / name).unlink()
        self.remember("tables", [name for name in _PUBLISHED if name in current])

    def _draft(self, pieces: Iterable[str]) -> Path:
        draft = self._state / f"{threading.get_ident()}.partial"
        # A learner's text may hold half a surrogate pair.
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(pieces)
        return draft

    def _keep_earlier(self) -> None:
        """The whole set, so that the earlier report's links lead to the earlier pages."""
        if self.earlier is None:
            (self.folder / EARLIER).mkdir(exist_ok=True)
            prefix = f"{datetime.now():%Y%m%d-%H%M%S}-"
            kept = Path(tempfile.mkdtemp(prefix=prefix, dir=self.folder / EARLIER))
            for path in (self.folder / name for name in _PUBLISHED):
                if path.exists():
                    (shutil.copytree if path.is_dir() else shutil.copy2)(path, kept / path.name)
            self.earlier = kept


def refuse_unless_ours(folder: Path) -> None:
    label = folder / STATE / "format.json"
    if folder.exists() and not folder.is_dir():
        raise CourseError(_("{folder} is a file. Name a folder for --out.", folder=folder))
    if not label.exists():
        for name in (GRADES, REPORT, FEEDBACK):
            if os.path.lexists(folder / name):
                message = _(
                    "{path} was not written by `course grade`, which needs that name. Move it, or "
                    "choose another folder for --out.",
                    path=folder / name,
                )
                raise CourseError(message)
        return
    try:
        is_newer = json.loads(label.read_bytes())["version"] > VERSION
    except (ValueError, LookupError, TypeError):
        message = _("{path} is damaged. Choose another folder for --out.", path=label)
        raise CourseError(message) from None
    if is_newer:
        message = _(
            "{folder} was written by a newer release. Update the course, or choose another folder.",
            folder=folder,
        )
        raise CourseError(message)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    refuse_unless_ours(folder)
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / STATE / "lock", timeout=0):
            store = Store(folder)
            store.remember("format", {"version": VERSION})
            yield store
    except Timeout:
        raise CourseError(
            _("Another `course grade` is writing to {folder}.", folder=folder)
        ) from None
