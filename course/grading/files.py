"""Folders and zips as one kind of read-only tree. Nothing is ever unpacked to disk."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from course import workspace
from course.errors import CourseError
from course.grading import limits

_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "site-packages"}
_UNSAFE = re.compile(r"^([/\\]|[A-Za-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)")


@dataclass(frozen=True)
class Entry:
    """A file, which can be opened, or a folder, which can be listed."""

    name: str
    opener: Callable[[], IO[bytes]] | None = None
    lister: Callable[[], list["Entry"]] | None = None
    size: int = 0

    @property
    def is_notebook(self) -> bool:
        return self.lister is None and self.name.lower().endswith(".ipynb")

    @property
    def is_zip(self) -> bool:
        return self.lister is None and self.name.lower().endswith(".zip")

    @property
    def is_container(self) -> bool:
        return self.lister is not None or self.is_zip

    @property
    def stem(self) -> str:
        return self.name if self.lister else self.name.rpartition(".")[0]

    def read(self, most: int) -> bytes:
        if self.opener is None:
            raise CourseError("It is a link or a device, and only ordinary files are read.")
        if self.size > most:
            raise CourseError(f"It is larger than the limit of {most // limits.MB} MB.")
        with _explaining_damage(), self.opener() as file:
            # Asking for a number of bytes keeps a zip that understates a size from filling memory.
            return file.read(self.size + 1)

    def entries(self, whole_class: bool = False) -> list["Entry"]:
        """What a folder or a zip holds, without hidden files and other litter."""
        with _explaining_damage():
            found = self.lister() if self.lister else _zip_entries(self, whole_class)
        return sorted((e for e in found if not _is_litter(e.name)), key=lambda e: e.name)


def on_disk(path: Path, leave_out: Path) -> Entry:
    # A name's bytes are UTF-8 whatever the locale says. Escapes keep other names distinct.
    name = _tidy(os.fsencode(path.name).decode("utf-8", "backslashreplace"))
    if path.is_symlink() or not (path.is_dir() or path.is_file()):
        return Entry(name)
    if path.is_file():
        return Entry(name, opener=lambda: path.open("rb"), size=path.stat().st_size)
    return Entry(
        name, lister=lambda: [on_disk(p, leave_out) for p in path.iterdir() if p != leave_out]
    )


def _tidy(name: str) -> str:
    """One spelling of each accent (macOS has its own), and nothing that steers a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", name))


def _is_litter(name: str) -> bool:
    return name in _LITTER or (name.startswith(".") and name != workspace.MARKER)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except CourseError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise CourseError(f"The zip is damaged ({error}).") from None
    except OSError as error:
        raise CourseError(f"It cannot be read ({error.strerror or error}).") from None


def _zip_entries(entry: Entry, whole_class: bool) -> list[Entry]:
    file: Any
    if whole_class and entry.opener:
        file, most_bytes, most_files = entry.opener(), limits.CLASS_BYTES, limits.CLASS_FILES
    else:
        most_bytes, most_files = limits.LEARNER_BYTES, limits.LEARNER_FILES
        file = io.BytesIO(entry.read(most_bytes))
    try:
        # macOS writes UTF-8 names and does not say so.
        archive = zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if len(members) > most_files or sum(member.file_size for member in members) > most_bytes:
        raise CourseError(
            f"The zip unpacks to more than the limit of {most_bytes // limits.MB} MB "
            f"or {most_files:,} files."
        )
    for member in members:
        _refuse_if_unfit(member)
    paths = [(re.split(r"[/\\]", member.filename), member) for member in members]
    return _folder_in_zip(archive, [([p for p in parts if p != "."], m) for parts, m in paths])


def _refuse_if_unfit(member: zipfile.ZipInfo) -> None:
    if _UNSAFE.search(member.filename):
        raise CourseError(f"The zip holds the unsafe path {member.filename[:200]!r}.")
    if member.flag_bits & 1:
        raise CourseError("The zip needs a password.")
    # Python puts no bound on what the other methods unpack to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise CourseError("The zip is not compressed with Deflate, the usual method.")


def _folder_in_zip(
    archive: zipfile.ZipFile, members: list[tuple[list[str], zipfile.ZipInfo]]
) -> list[Entry]:
    files = []
    folders: dict[str, list[tuple[list[str], zipfile.ZipInfo]]] = {}
    for parts, member in members:
        if len(parts) > 1:
            folders.setdefault(parts[0], []).append((parts[1:], member))
        elif any(parts):
            opener = partial(archive.open, member)
            files.append(Entry(_tidy(parts[0]), opener=opener, size=member.file_size))
    return files + [
        Entry(_tidy(name), lister=partial(_folder_in_zip, archive, inside))
        for name, inside in folders.items()
    ]
