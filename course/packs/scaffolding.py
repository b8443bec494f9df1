"""`course new`: a small pack that works, to be edited into one's own."""

import shutil
from pathlib import Path

from course.errors import CourseError
from course.language import _
from course.packs import building
from course.packs.pack import Pack

TEMPLATE = Path(__file__).with_name("template")


def new_pack(folder: Path) -> Pack:
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise CourseError(_("{path} is not an empty folder. Name a new one.", path=folder))
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        TEMPLATE, folder, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    pack = Pack(folder.resolve())
    list(building.build(pack))
    return pack
