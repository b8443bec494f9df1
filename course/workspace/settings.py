"""What a workspace remembers about itself. One from the first release has only its marker."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from course.errors import CourseError
from course.language import _

FILE_NAME = ".course-settings.json"
VERSION = 1


@dataclass
class Settings:
    """A new setting needs only a field here, with a default of its own type."""

    pack: str = ""  # the pack's folder, or nothing for the built-in one
    solutions: bool = True
    language: str = "en"
    learner: str = ""  # the id that they last handed in under
    camp: str = ""  # its name. It sets these chapters and exercises; none listed means all
    chapters: list[int] = field(default_factory=list)
    exercises: list[str] = field(default_factory=list)
    # For each notebook, a digest of the file that it was copied from, and of each cell in that.
    releases: dict[str, str] = field(default_factory=dict)
    cells: dict[str, dict[str, str]] = field(default_factory=dict)


def read(workspace: Path) -> Settings:
    path = workspace / FILE_NAME
    if not path.exists():
        withheld = (workspace / "notebooks").is_dir() and not (workspace / "solutions").is_dir()
        return Settings(solutions=not withheld)
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] <= VERSION:
            found = Settings(
                **{f.name: stored[f.name] for f in fields(Settings) if f.name in stored}
            )
            if any(type(getattr(found, k)) is not type(v) for k, v in vars(Settings()).items()):
                raise TypeError
            return found
        message = _("{path} is from a newer release. Update the course to use it.", path=path)
    except (ValueError, LookupError, TypeError):
        message = _(
            "{path} is damaged. Delete it, and run `course start` with the options that you first "
            "gave it. Your notebooks and marks are safe.",
            path=path,
        )
    raise CourseError(message)


def write(workspace: Path, settings: Settings) -> None:
    write_whole(
        workspace / FILE_NAME, json.dumps({"version": VERSION, **asdict(settings)}).encode()
    )


def write_whole(path: Path, contents: bytes) -> None:
    """Replace a file in one step, so that an interruption leaves either the old or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
