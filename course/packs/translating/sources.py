"""Every English message of a pack, by the catalogue that it belongs in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from babel.messages.extract import extract_from_file

from course.packs import keys, presenting
from course.packs.pack import EXAM_TASKS, Pack
from course.packs.translating import code, prose
from course.shape_doctor import error_index

PAGES = (
    "README.md",
    *(f"docs/{n}.md" for n in ("learners", "instructors", "cheat-sheet", "glossary")),
)
_KEYWORDS = {"_": None, "later": None, "plural": (1, 2)}
_EXTRACTORS = {".py": "python", ".html": "jinja2.ext:babel_extract"}


@dataclass(frozen=True)
class Source:
    text: str | tuple[str, ...]  # several forms, where it depends on a count
    place: str
    at_run_time: bool = True  # as against in a notebook or a page


Sources = Callable[[], Iterable[Source]]


def _texts(prediction: Any) -> Iterator[str]:
    yield prediction.question
    yield from (origin for axis, origin in getattr(prediction, "origins", ()))
    yield from getattr(prediction, "slips", {}).values()
    yield from (text for pair in getattr(prediction, "choices", {}).items() for text in pair)
    yield prediction.why


def _of_chapter(pack: Pack, number: int) -> Iterator[Source]:
    for folder in ("notebooks", "solutions"):
        for cell in pack.cells(folder, number):
            if cell.is_code:
                shown = (span.text for span in code.spans(cell.source) if span.shown)
                yield from (Source(text, f"{folder}/{cell.id}/code", False) for text in shown)
            elif cell.id != presenting.NAVIGATION:
                yield Source(presenting.unfolded(cell.source), f"{folder}/{cell.id}", False)
    chapter = pack.chapter(number)
    for prediction in chapter.predictions:
        yield from (Source(text, prediction.id) for text in _texts(prediction))
    for exercise in chapter.exercises:
        yield from (Source(text, f"{exercise.id}/hint") for text in exercise.hints)
        yield from (Source(text, f"{exercise.id}/{name}") for name, text in exercise.rules.items())
        yield from (Source(m.explanation, f"{exercise.id}/{m.name}") for m in exercise.mistakes)


def _of_page(path: Path) -> Iterator[Source]:
    pieces = prose.paragraphs(path.read_text(encoding="utf-8"))
    return (Source(piece, path.name, False) for piece in pieces if prose.is_prose(piece))


def _of_pack(pack: Pack) -> Iterator[Source]:
    for title in (pack.manifest.title, *(part.title for part in pack.manifest.parts)):
        yield Source(title, "course.toml")
    if (path := pack.folder / EXAM_TASKS).is_file():
        for task in keys.run(path).TASKS:
            yield from (Source(text, task.id) for text in (task.title, task.statement))


def _of_code(
    root: Path, files: Iterable[Path], more: Callable[[], Iterable[str]]
) -> Iterator[Source]:
    for path in sorted(files):
        if method := _EXTRACTORS.get(path.suffix):
            for found in extract_from_file(method, path, _KEYWORDS):
                yield Source(found[1], path.relative_to(root).as_posix())
    yield from (Source(text, "data") for text in more())


def catalogues(pack: Pack, help_texts: Callable[[], Iterable[str]] = tuple) -> dict[str, Sources]:
    """By a catalogue's name, a function that lists its messages."""
    found: dict[str, Sources] = {"pack": partial(_of_pack, pack)}
    found |= {f"ch{number:02}": partial(_of_chapter, pack, number) for number in pack.notebooks}
    pages = (pack.folder / page for page in PAGES)
    found |= {f"page-{path.stem}": partial(_of_page, path) for path in pages if path.is_file()}
    # The package's own messages are translated in the checkout that holds it.
    if (package := pack.folder / "course").joinpath("language.py").is_file():
        data = {"cli": help_texts, "shape_doctor": error_index.messages}
        for room in sorted(path.parent for path in package.glob("*/__init__.py")):
            files = list(room.rglob("*.*"))
            files += [*package.glob("*.py"), pack.folder / "run.py"] if room.name == "cli" else []
            found[f"course-{room.name}"] = partial(
                _of_code, pack.folder, files, data.get(room.name, tuple)
            )
    return found
