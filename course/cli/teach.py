"""Commands for instructors."""

from pathlib import Path
from typing import Annotated

import typer

from course import packs
from course.grading.limits import Limits

app = typer.Typer()

PackOption = Annotated[Path | None, typer.Option(metavar="DIR", help="A pack of your own.")]
ListEncoding = Annotated[
    str, typer.Option(metavar="NAME", help="Of the class list: gbk for Chinese Excel.")
]


@app.command()
def grade(
    submissions: Annotated[
        list[Path],
        typer.Argument(help="Folders or zips with a folder, zip or notebook for each learner."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")],
    chapter: Annotated[
        list[int] | None, typer.Option(metavar="NN", help="Only this chapter. May be repeated.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, help="CPU seconds for a cell, or for an answer.")
    ] = Limits.seconds,
    memory: Annotated[
        int, typer.Option(min=64, max=2**20, help="Megabytes for a notebook.")
    ] = Limits.megabytes,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, show_default="one for each core")
    ] = None,
    sandbox: Annotated[
        bool | None,
        typer.Option(help="Insist on bubblewrap, or do without.", show_default="if it works"),
    ] = None,
    pack: PackOption = None,
    class_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of ids and names, or an LMS export.")
    ] = None,
    list_encoding: ListEncoding = "utf-8",
    zip_encoding: Annotated[
        str, typer.Option(metavar="NAME", help="Of the names in zips: gbk for Chinese Windows.")
    ] = "utf-8",
    replace: Annotated[
        bool, typer.Option("--replace", help="Go on even if learners vanish from the results.")
    ] = False,
) -> None:
    """For instructors: write grades.csv, a feedback page for each learner and report.html."""
    from course.grading import grading
    from course.grading.class_list import ClassList

    request = grading.Request(
        submissions,
        out,
        packs.named(pack),
        chapter or (),
        limits=Limits(timeout, memory),
        workers=workers,
        sandboxed=sandbox,
        class_list=ClassList(class_list, grading.known_encoding(list_encoding))
        if class_list
        else None,
        zip_encoding=grading.known_encoding(zip_encoding),
        replace=replace,
    )
    grading.grade(request)
