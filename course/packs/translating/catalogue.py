"""One .po file, kept in step with the English that it translates."""

import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

from babel.messages import mofile, pofile
from babel.messages.catalog import Catalog, Message

from course.errors import CourseError
from course.language import COMPILED, _
from course.packs.settings import at_line
from course.packs.translating import prose
from course.packs.translating.sources import Source

AWAITING = "awaiting-translation"
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)  # so that a file changes only with its messages


def _first(forms: object) -> str:
    return str((forms[0] if isinstance(forms, list | tuple) else forms) or "")


def _last(forms: object) -> str:
    return str(forms[-1] if isinstance(forms, list | tuple) else forms)


class Catalogue:
    def __init__(self, path: Path, sources: Iterable[Source]) -> None:
        self.path, self.messages, self._at_run_time = path, self._empty(path), set[str]()
        stored = self._read()
        for source in (each for each in sources if each.text):
            old = stored.get(_first(source.text))
            kept = {"string": old.string, "flags": old.flags, "lineno": old.lineno} if old else {}
            self.messages.add(source.text, locations=[(source.place, 0)], **kept)  # type: ignore[arg-type]
            self._at_run_time.update([_first(source.text)] * source.at_run_time)
        gone = {_first(m.id): m for m in stored if m.id and m.string and m.id not in self.messages}
        for message in self:
            message.flags -= {"python-format", "python-brace-format"}
            if message.lineno is None and (
                near := get_close_matches(_first(message.id), gone, 1, 0.7)
            ):
                # A reworded message keeps its old translation to start from, marked as stale.
                old = gone.pop(near[0])
                text = _first(old.string)
                message.string = (text,) if message.pluralizable else text
                message.flags = {"fuzzy"}

    @staticmethod
    def _empty(path: Path) -> Catalog:
        return Catalog(
            path.parent.name,
            header_comment="# Made by `course translate`. Edit only msgstr and its flags.",
            project=path.stem,
            creation_date=_UNDATED,
            revision_date=_UNDATED,
            fuzzy=False,
        )

    def _read(self) -> Catalog:
        try:
            return pofile.read_po(io.BytesIO(self.path.read_bytes()), abort_invalid=True)
        except FileNotFoundError:
            return self._empty(self.path)
        except (pofile.PoFileError, ValueError) as error:
            raise CourseError(
                at_line(self.path, getattr(error, "lineno", 0) + 1, str(error))
            ) from None

    def __iter__(self) -> Iterator[Message]:
        return (message for message in self.messages if message.id)

    def _is_done(self, message: Message) -> bool:
        return bool(_first(message.string)) and not message.fuzzy

    @property
    def awaiting(self) -> int:
        return sum(AWAITING in m.flags and not self._is_done(m) for m in self)

    def await_the_rest(self) -> None:
        for message in self:
            if not self._is_done(message):
                message.flags.add(AWAITING)

    def _faults_in(self, message: Message) -> list[str]:
        return list(prose.faults(_last(message.id), _first(message.string)))

    @property
    def translations(self) -> dict[str, str]:
        """Those that can be used. Any other message shows in English."""
        sound = (m for m in self if self._is_done(m) and not self._faults_in(m))
        return {_first(message.id): _first(message.string) for message in sound}

    @property
    def at_run_time(self) -> dict[str, str]:
        return {text: each for text, each in self.translations.items() if text in self._at_run_time}

    def faults(self) -> Iterator[str]:
        for message in self:
            if self._is_done(message):
                faults = self._faults_in(message)
            elif AWAITING in message.flags:
                continue
            else:
                faults = [
                    _("Its English has changed.") if message.fuzzy else _("It has no translation.")
                ]
            start = " ".join(_first(message.id).split())[:50]
            yield from (at_line(self.path, message.lineno or 1, f"“{start}”: {f}") for f in faults)

    def files(self) -> dict[Path, bytes]:
        """The .po file brought up to date, and what the package reads of it at run time."""
        usable, compiled = self.translations, self._empty(self.path)
        for message in self:
            message.flags -= {AWAITING} if self._is_done(message) else set()
            if (english := _first(message.id)) in usable and english in self._at_run_time:
                compiled.add(message.id, message.string)
        for english, translation in usable.items() if self.path.stem.startswith("ch") else ():
            for title, translated in prose.titles(english, translation):
                compiled.add(title, translated)
        po, mo = io.BytesIO(), io.BytesIO()
        pofile.write_po(po, self.messages, width=0, include_lineno=False)
        mofile.write_mo(mo, compiled)
        binary = {self.path.parent / COMPILED / f"{self.path.stem}.mo": mo.getvalue()}
        return {self.path: po.getvalue()} | (binary if len(compiled) else {})
