"""course.toml: what makes a folder a pack."""

from dataclasses import dataclass
from pathlib import Path

from course.errors import CourseError
from course.language import _
from course.packs.settings import TomlTable

FILE_NAME = "course.toml"
FORMAT = 1


@dataclass(frozen=True)
class CoursePart:
    title: str
    chapters: list[int]


@dataclass(frozen=True)
class Manifest:
    title: str
    parts: list[CoursePart]


def read(folder: Path) -> Manifest:
    if not (folder / FILE_NAME).is_file():
        raise CourseError(
            _(
                "{folder} is not a pack: it has no course.toml. `course new DIR` makes a pack.",
                folder=folder,
            )
        )
    table = TomlTable.read(folder / FILE_NAME)
    # First, since a newer format may well have settings that this release does not know.
    if "format" in table.values and table.get("format", int) > FORMAT:
        raise table.fault("format", _("This pack needs a newer release. Update the course."))
    table.allow("format", "title", "part")
    if table.get("format", int) < 1:
        raise table.fault("format", _("The first format is 1."))
    parts = []
    for part in table.tables("part"):
        part.allow("title", "chapters")
        parts.append(CoursePart(part.get("title", str), part.numbers("chapters")))
    return Manifest(table.get("title", str), parts)
