"""The progress file: one versioned JSON document that several kernels may write at once."""

import json
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from course.errors import CourseError

FILE_NAME = "course-progress.json"
VERSION = 1
SECTIONS = ("exercises", "predictions")
LOCK_SECONDS = 3

Progress = dict[str, Any]


class ProgressError(CourseError):
    """The progress file cannot be used. It has been left as it was."""


def read(workspace: Path) -> Progress:
    path = workspace / FILE_NAME
    try:
        progress = json.loads(path.read_bytes())
        if progress["version"] > VERSION:
            raise ProgressError(f"{path} is from a newer release. Update the course to use it.")
        for section in SECTIONS:
            for entry in progress[section].values():
                if not (isinstance(entry["passed"], bool) and isinstance(entry["attempts"], int)):
                    raise TypeError
    except FileNotFoundError:
        return {"version": VERSION, "exercises": {}, "predictions": {}}
    except ProgressError:
        raise
    except OSError as error:
        raise ProgressError(
            f"{path} cannot be read ({error.strerror}). Check its permissions."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ProgressError(
            f"{path} is damaged. Rename it to start afresh, then run your exercise notebooks "
            "again to get your marks back."
        ) from None
    return progress


@contextmanager
def _editing(workspace: Path) -> Iterator[Progress]:
    path = workspace / FILE_NAME
    try:
        with FileLock(f"{path}.lock", timeout=LOCK_SECONDS):
            progress = read(workspace)
            # Replacing a file needs no permission on it, so honour a read-only one by hand.
            if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
                raise ProgressError(f"{path} is read-only. Make it writable to keep your progress.")
            yield progress
            partial = path.with_name(f"{FILE_NAME}.partial")
            with partial.open("w", encoding="utf-8") as file:
                json.dump(progress, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except Timeout:
        raise ProgressError(
            f"{path} is locked by another program. Close it and try again."
        ) from None
    except OSError as error:
        raise ProgressError(
            f"{path} cannot be written ({error.strerror}). Work in a folder that you can write to."
        ) from None


def record(
    workspace: Path, section: str, id: str, passed: bool, mistake: str | None = None
) -> None:
    """Count an attempt. A passed exercise stays passed; a prediction keeps its first result."""
    with _editing(workspace) as progress:
        entry = progress[section].setdefault(id, {"passed": passed, "attempts": 0})
        entry["attempts"] += 1
        if section == "exercises":
            entry["passed"] = entry["passed"] or passed
            entry["mistake"] = mistake


def forget(workspace: Path, ids: Collection[str], backup: Path) -> None:
    """Remove these exercises and predictions, after saving the whole file in `backup`."""
    with _editing(workspace) as progress:
        (backup / FILE_NAME).write_text(json.dumps(progress, indent=1), encoding="utf-8")
        for section in SECTIONS:
            progress[section] = {id: e for id, e in progress[section].items() if id not in ids}
