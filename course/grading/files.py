"""Folders and zips as one kind of read-only tree."""

import os
import re
import shutil
import tempfile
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
from course.grading import limits, store
from course.language import _

_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "site-packages", "node_modules"}
_UNSAFE = re.compile(r"^([/\\]|[A-Za-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)")
_UTF_8_NAME = 0x800  # a zip member's flag

Members = list[tuple[list[str], zipfile.ZipInfo]]


@dataclass(frozen=True)
class Entry:
    """A file, which can be opened, or a folder, which can be listed."""

    name: str
    opener: Callable[[], IO[bytes]] | None = None
    lister: Callable[[], list["Entry"]] | None = None
    size: int = 0
    zip_encoding: str = "utf-8"  # of the names in zips that do not say; macOS never does
    garbled: bool = False  # its own name was in some other encoding

    @property
    def suffix(self) -> str:
        return "" if self.lister else Path(self.name).suffix.lower()

    @property
    def is_notebook(self) -> bool:
        return self.suffix == ".ipynb"

    @property
    def is_zip(self) -> bool:
        return self.suffix == ".zip"

    @property
    def is_container(self) -> bool:
        return self.lister is not None or self.is_zip

    @property
    def stem(self) -> str:
        return self.name[: len(self.name) - len(self.suffix)]

    def open(self, most: int) -> IO[bytes]:
        if self.opener is None:
            raise CourseError(_("It is a link or a device, and only ordinary files are read."))
        if self.size > most:
            raise CourseError(_("It is larger than the limit of {mb} MB.", mb=most // limits.MB))
        return self.opener()

    def read(self, most: int) -> bytes:
        with _explaining_damage(), self.open(most) as file:
            # Asking for a number of bytes keeps a zip that understates a size from filling memory.
            return file.read(self.size + 1)

    def entries(self, whole_class: bool = False) -> list["Entry"]:
        """What a folder or a zip holds, without hidden files and other litter."""
        with _explaining_damage():
            found = self.lister() if self.lister else _zip_entries(self, whole_class)
        return sorted((e for e in found if not _is_litter(e.name)), key=lambda e: e.name)


def on_disk(path: Path, zip_encoding: str = "utf-8") -> Entry:
    # A name's bytes are UTF-8 whatever the locale says. Escapes keep other names distinct.
    name = _tidy(os.fsencode(path.name).decode("utf-8", "backslashreplace"))
    entry = partial(Entry, name, zip_encoding=zip_encoding, garbled="\\x" in name)
    if path.is_symlink() or not (path.is_dir() or path.is_file()):
        return entry()
    if path.is_file():
        return entry(opener=lambda: path.open("rb"), size=path.stat().st_size)
    inside = lambda: (p for p in path.iterdir() if not store.is_result(p))  # noqa: E731
    return entry(lister=lambda: [on_disk(p, zip_encoding) for p in inside()])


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
        raise CourseError(_("The zip is damaged ({error}).", error=error)) from None
    except OSError as error:
        raise CourseError(
            _("It cannot be read ({error}).", error=error.strerror or error)
        ) from None


def _zip_entries(entry: Entry, whole_class: bool) -> list[Entry]:
    file: Any = entry.open(limits.CLASS_BYTES)
    if isinstance(file, zipfile.ZipExtFile):
        # Inside another zip, each step backwards would unpack it again from its start.
        inner, file = file, tempfile.SpooledTemporaryFile(limits.NOTEBOOK_BYTES)  # noqa: SIM115
        with inner:
            shutil.copyfileobj(inner, file)
    try:
        archive = zipfile.ZipFile(file, metadata_encoding=entry.zip_encoding)
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(file)  # most names inside a learner's zip do not matter
    members: Members = []
    for member in archive.infolist():
        if _UNSAFE.search(member.filename):
            raise CourseError(
                _("The zip holds the unsafe path {path}.", path=repr(member.filename[:200]))
            )
        parts = [part for part in re.split(r"[/\\]", member.filename) if part != "."]
        # A Python environment that was zipped with the work is never read, and so never counted.
        if not any(map(_is_litter, parts)):
            _refuse_if_unfit(member)
            members.append((parts, member))
    most_bytes = limits.CLASS_BYTES if whole_class else limits.LEARNER_BYTES
    most_files = limits.CLASS_FILES if whole_class else limits.LEARNER_FILES
    if len(members) > most_files or sum(member.file_size for parts, member in members) > most_bytes:
        message = _(
            "The zip unpacks to more than the limit of {mb} MB or {files:,} files.",
            mb=most_bytes // limits.MB,
            files=most_files,
        )
        raise CourseError(message)
    return _folder_in_zip(archive, members, entry.zip_encoding)


def _refuse_if_unfit(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & 1:
        raise CourseError(_("The zip needs a password."))
    # Python puts no bound on what the other methods unpack to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise CourseError(_("The zip is not compressed with Deflate, the usual method."))


def _folder_in_zip(archive: zipfile.ZipFile, members: Members, encoding: str) -> list[Entry]:
    def entry(name: str, member: zipfile.ZipInfo, **details: Any) -> Entry:
        decoded = getattr(archive, "metadata_encoding", None) is not None
        known = name.isascii() or decoded or member.flag_bits & _UTF_8_NAME
        return Entry(_tidy(name), zip_encoding=encoding, garbled=not known, **details)

    files = []
    folders: dict[str, Members] = {}
    for parts, member in members:
        if len(parts) > 1:
            folders.setdefault(parts[0], []).append((parts[1:], member))
        elif any(parts):
            opener = partial(archive.open, member)
            files.append(entry(parts[0], member, opener=opener, size=member.file_size))
    return files + [
        entry(name, inside[0][1], lister=partial(_folder_in_zip, archive, inside, encoding))
        for name, inside in folders.items()
    ]
