"""`course translate`: from the catalogues to the notebooks and pages of another language."""

import gettext
import io
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from course import language, workspace
from course.errors import CourseError, suggestion
from course.language import _
from course.packs import building, presenting
from course.packs.pack import Pack
from course.packs.translating import code, prose, sources
from course.packs.translating.catalogue import Catalogue
from course.shape_doctor import error_index
from course.workspace.settings import write_whole

ERROR_INDEX = "docs/errors.md"
MOST_FAULTS = 30


def _meaning(path: Path, contents: bytes) -> object:
    """What must agree for a file to be up to date. A catalogue's header names Babel's version."""
    if path.suffix == ".mo":
        return vars(gettext.GNUTranslations(io.BytesIO(contents)))["_catalog"] | {"": ""}
    return contents.partition(b"\n\n")[2] if path.suffix == ".po" else contents


@dataclass
class Edition:
    pack: Pack
    language: str
    check: bool = False  # write nothing
    run: bool = False  # refresh the notebooks' outputs
    written: list[Path] = field(default_factory=list)  # or, in a check, out of date
    faults: list[str] = field(default_factory=list)
    awaiting: int = 0

    @property
    def folder(self) -> Path:
        return language.edition(self.pack.folder, self.language)

    def make(self, catalogues: Mapping[str, sources.Sources], await_the_rest: bool = False) -> None:
        made = {}
        for name, messages in catalogues.items():
            with language.speaking("en"):
                made[name] = catalogue = Catalogue(self.folder / f"{name}.po", messages())
            if await_the_rest:
                catalogue.await_the_rest()
            self.faults += catalogue.faults()
            self.awaiting += catalogue.awaiting
            for path, contents in catalogue.files().items() if any(catalogue) else ():
                self._write(path, contents)
        self.faults += _disagreements(made)
        language.use_catalogues_of(self.pack.folder)
        for name, catalogue in made.items():
            if name.startswith("ch"):
                self._chapter(int(name[2:]), catalogue.translations)
            for page in (page for page in sources.PAGES if name == f"page-{Path(page).stem}"):
                pieces = prose.paragraphs((self.pack.folder / page).read_text(encoding="utf-8"))
                usable = catalogue.translations
                self._page(page, "".join(usable.get(piece, piece) for piece in pieces))
        if "course-shape_doctor" in made:
            with language.speaking(self.language):
                self._page(ERROR_INDEX, error_index.page())

    def report(self) -> list[str]:
        """What was done. Raises if a message has a fault or, in a check, a file is out of date."""
        names = [path.relative_to(self.pack.folder).as_posix() for path in self.written]
        faults = self.faults[:MOST_FAULTS]
        if faults:
            total = _(
                "Messages with a fault: {count}. They show in English. `course translate --later` "
                "marks the missing and stale ones as awaiting translation.",
                count=len(self.faults),
            )
            raise CourseError("\n".join([*faults, total]))
        if self.check and names:
            raise CourseError(
                _("Out of date: {names}. Run `course build`.", names=", ".join(names))
            )
        counted = _(
            "Messages awaiting translation into {locale}: {count}.",
            locale=self.folder.name,
            count=self.awaiting,
        )
        return [*(_("Wrote {path}", path=name) for name in names), counted]

    def _write(self, path: Path, contents: bytes) -> None:
        if not path.exists() or _meaning(path, path.read_bytes()) != _meaning(path, contents):
            self.written.append(path)
            if not self.check:
                write_whole(path, contents)

    def _twin(self, path: Path) -> Path:
        """Where a file's translation lies, or the file itself if it has none."""
        name = path.relative_to(self.pack.folder)
        if name == Path("README.md"):
            return path.with_suffix(f".{self.folder.name.replace('_', '-')}.md")
        translated = name.as_posix() in (*sources.PAGES, ERROR_INDEX) or path.suffix == ".ipynb"
        return self.folder / name if translated else path

    def _page(self, name: str, text: str) -> None:
        was = self.pack.folder / name
        text = prose.relinked(prose.with_working_bold(text), was, self._twin(was), self._twin)
        self._write(self._twin(was), text.encode())

    def _translated(self, folder: str, number: int, usable: Mapping[str, str]) -> NotebookNode:
        notebook = building.read(self.pack, folder, number)
        for cell in notebook.cells:
            if cell.cell_type != "code":
                english = presenting.unfolded(cell.source)
                cell.source = (
                    prose.with_working_bold(usable[english]) if english in usable else english
                )
                continue
            try:
                cell.source = code.translated(cell.source, usable)
            except SyntaxError:
                message = _("Its translation would change the code of cell {id}.", id=cell.id)
                self.faults.append(f"{folder}/{self.pack.notebook(number)}: {message}")
        return notebook

    def _chapter(self, number: int, usable: Mapping[str, str]) -> None:
        name = self.pack.notebook(number)
        for folder in workspace.FOLDERS:
            path = self.folder / folder / name
            notebook = self._translated(
                "solutions" if folder == "exercises" else folder, number, usable
            )
            with language.speaking(self.language):
                if folder == "exercises":
                    building.cut_answers(notebook, path)
                elif self.run:
                    building.execute(notebook, path, self.pack)
                else:
                    _keep_outputs(notebook, path)
                finished = building.finished(notebook, self.pack, folder, number)
            self._write(path, building.as_bytes(finished))


def _disagreements(catalogues: Mapping[str, Catalogue]) -> Iterator[str]:
    """At run time the catalogues are one, in which a message has one translation."""
    first: dict[str, tuple[str, str]] = {}
    for name, catalogue in catalogues.items():
        for text, translation in catalogue.at_run_time.items():
            other, theirs = first.setdefault(text, (name, translation))
            if theirs != translation:
                yield _(
                    "“{text}” is translated differently in {one} and {other}.",
                    text=text,
                    one=name,
                    other=other,
                )


def _keep_outputs(notebook: NotebookNode, path: Path) -> None:
    """Use the edition's own stored outputs, where it has them, in place of the English ones."""
    stored = {cell.id: cell for cell in building.load(path).cells} if path.exists() else {}
    for cell in notebook.cells:
        if cell.cell_type == "code" and "outputs" in (old := stored.get(cell.id, {})):
            cell.update(outputs=old["outputs"], execution_count=old["execution_count"])


def of(pack: Pack, check: bool = False, run: bool = False) -> Iterator[Edition]:
    """An edition for each language whose folder the pack has in translations/."""
    for each in language.LOCALES:
        if language.edition(pack.folder, each) != pack.folder:
            yield Edition(pack, each, check, run)


def chosen(
    everything: dict[str, sources.Sources], names: Collection[str]
) -> dict[str, sources.Sources]:
    for name in set(names) - everything.keys():
        raise CourseError(
            _("There is no catalogue called {name}.", name=name) + suggestion(name, everything)
        )
    return {name: each for name, each in everything.items() if name in (names or [name])}
