"""Commands for the author of a pack."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from course import language, packs
from course.cli import help_texts
from course.errors import CourseError
from course.language import _
from course.packs import manifest

app = typer.Typer()

Chapters = Annotated[list[int] | None, typer.Argument(metavar="[NN]...")]
PackOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The pack, if you are not inside its folder.")
]


def _own_pack(named: Path | None) -> packs.Pack:
    around = (folder for folder in (Path.cwd(), *Path.cwd().parents))
    folder = named or next((f for f in around if (f / manifest.FILE_NAME).is_file()), None)
    if folder is None:
        raise CourseError(_("Run this in a pack or a checkout of the course, or give --pack."))
    return packs.Pack(folder.resolve())


@app.command()
def new(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """For authors: write a small working pack, with one chapter and one exercise."""
    from course.packs import scaffolding

    scaffolding.new_pack(folder)
    print(
        _(
            "Wrote a pack in {folder}. Try it with: course start trial --pack {folder}",
            folder=folder,
        )
    )


@app.command()
def build(
    context: typer.Context,
    chapters: Chapters = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and run no kernel.")
    ] = False,
    run: Annotated[bool, typer.Option(help="Run the notebooks to refresh their outputs.")] = True,
    pack: PackOption = None,
) -> None:
    """For authors: check the keys, derive exercises/ from solutions/ and refresh the outputs."""
    from course.packs import building

    own = _own_pack(pack)
    with language.speaking("en"):  # the sources are English, whatever their author reads
        if check:
            building.check(own, chapters or ())
        for path in () if check else building.build(own, chapters or (), run):
            print(_("Wrote {path}", path=path.relative_to(own.folder)), flush=True)
    _translate(
        context, own, [f"ch{number:02}" for number in chapters or ()], check, run and not check
    )
    if check:
        print(_("Everything is up to date, and the keys pass their checks."))


@app.command()
def translate(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[CATALOGUE]...")] = None,
    run: Annotated[bool, typer.Option(help="Run the notebooks to refresh their outputs.")] = False,
    later: Annotated[
        bool, typer.Option("--later", help="Mark what is missing or stale as awaiting translation.")
    ] = False,
    pack: PackOption = None,
) -> None:
    """For authors: bring the .po files up to date, and make the other languages from them."""
    _translate(context, _own_pack(pack), names or [], False, run, later)


def _translate(
    context: typer.Context,
    pack: packs.Pack,
    names: list[str],
    check: bool,
    run: bool,
    later: bool = False,
) -> None:
    from course.packs.translating import editions, sources

    english = partial(help_texts.of, typer.main.get_command(context.obj))
    for edition in editions.of(pack, check, run):
        edition.make(editions.chosen(sources.catalogues(pack, english), names), later)
        print(*edition.report(), sep="\n")


@app.command()
def mutate(chapters: Chapters = None, pack: PackOption = None) -> None:
    """For authors: change each solution a little, and list the changes that still pass."""
    from course.packs import mutating

    own = _own_pack(pack)
    runs = [run for number in chapters or own.notebooks for run in mutating.mutate(own, number)]
    for run in runs:
        for label in run.unexplained:
            print(_("{id} still passes with: {label}", id=run.exercise.id, label=label))
        for label in run.outdated:
            print(
                _(
                    "{id} no longer needs this in `harmless`: {label}",
                    id=run.exercise.id,
                    label=label,
                )
            )
    tried, survived = sum(run.tried for run in runs), sum(len(run.survivors) for run in runs)
    print(
        _("Changes tried: {tried}. Changes that pass: {survived}.", tried=tried, survived=survived)
    )
    if any(run.unexplained or run.outdated for run in runs):
        raise CourseError(_("Add a case that fails each one, or give the reason in `harmless`."))
