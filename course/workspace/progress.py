"""The progress file: one versioned JSON document that several kernels may write at once."""

import json
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from course.errors import CourseError
from course.language import _
from course.workspace.settings import write_whole

FILE_NAME = "course-progress.json"
VERSION = 1
SECTIONS = ("exercises", "predictions")
# Sections that a file may lack: the first answer to each prediction, and the hints given.
EXTRAS = {"answers": str, "hints": int}
LOCK_SECONDS = 3

Progress = dict[str, Any]


class ProgressError(CourseError):
    """The progress file cannot be used. It has been left as it was."""


def file_in(workspace: Path) -> Path:
    if not workspace.is_dir():
        message = _("The workspace {path} does not exist. Correct or remove `COURSE_WORKSPACE`.")
        raise ProgressError(message.format(path=workspace))
    return workspace / FILE_NAME


def read(workspace: Path) -> Progress:
    path = file_in(workspace)
    try:
        progress = json.loads(path.read_bytes())
        if progress["version"] > VERSION:
            message = _("{path} is from a newer release. Update the course to use it.", path=path)
            raise ProgressError(message)
        for section in SECTIONS:
            for entry in progress[section].values():
                if not (isinstance(entry["passed"], bool) and isinstance(entry["attempts"], int)):
                    raise TypeError
        for section, kind in EXTRAS.items():
            if not all(isinstance(value, kind) for value in progress.get(section, {}).values()):
                raise TypeError
    except FileNotFoundError:
        return {"version": VERSION, "exercises": {}, "predictions": {}}
    except ProgressError:
        raise
    except OSError as error:
        message = _("{path} cannot be read ({cause}). Check its permissions.")
        raise ProgressError(message.format(path=path, cause=error.strerror)) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        message = _(
            "{path} is damaged. Rename it to start again, then run your exercise notebooks to get "
            "your marks back."
        )
        raise ProgressError(message.format(path=path)) from None
    return progress


@contextmanager
def _editing(workspace: Path) -> Iterator[Progress]:
    path = file_in(workspace)
    try:
        with FileLock(f"{path}.lock", timeout=LOCK_SECONDS):
            progress = read(workspace)
            # Replacing a file needs no permission on it, so honour a read-only one by hand.
            if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
                message = _("{path} is read-only. Make it writable to keep your progress.")
                raise ProgressError(message.format(path=path))
            yield progress
            write_whole(path, json.dumps(progress, indent=1).encode())
    except Timeout:
        message = _("{path} is locked by another program. Close it and try again.", path=path)
        raise ProgressError(message) from None
    except OSError as error:
        message = _("{path} cannot be written ({cause}). Work in a folder that you can write to.")
        raise ProgressError(message.format(path=path, cause=error.strerror)) from None


def record(
    workspace: Path,
    section: str,
    id: str,
    passed: bool,
    mistake: str | None = None,
    answer: str | None = None,
) -> None:
    """Count an attempt. A passed exercise stays passed; a prediction keeps its first result."""
    with _editing(workspace) as progress:
        entry = progress[section].setdefault(id, {"passed": passed, "attempts": 0})
        entry["attempts"] += 1
        if section == "exercises":
            entry["passed"] = entry["passed"] or passed
            entry["mistake"] = mistake
        elif answer is not None and entry["attempts"] == 1:
            progress.setdefault("answers", {})[id] = answer


def record_hints(workspace: Path, id: str, given: int) -> None:
    with _editing(workspace) as progress:
        progress.setdefault("hints", {})[id] = given


def forget(workspace: Path, ids: Collection[str], backup: Path) -> None:
    """Remove these exercises and predictions, after saving the whole file in `backup`."""
    with _editing(workspace) as progress:
        write_whole(backup / FILE_NAME, json.dumps(progress, indent=1).encode())
        for section in progress.keys() & {*SECTIONS, *EXTRAS}:
            progress[section] = {id: e for id, e in progress[section].items() if id not in ids}
