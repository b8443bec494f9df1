"""Commands for a camp: its instructor's, and those that only its learners need."""

from pathlib import Path
from typing import Annotated

import typer

from course import packs
from course.grading.limits import Limits
from course.language import _

app = typer.Typer()
camps = typer.Typer(help="For instructors: plan a camp.", no_args_is_help=True)
app.add_typer(camps, name="camp")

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
    camp: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Grade what this camp.toml sets.")
    ] = None,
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
    from course.camp import running
    from course.grading import grading
    from course.grading.class_list import ClassList

    encoding = grading.known_encoding(list_encoding)
    request = grading.Request(
        submissions,
        out,
        packs.named(pack),
        chapter or (),
        limits=Limits(timeout, memory),
        workers=workers,
        sandboxed=sandbox,
        class_list=ClassList(class_list, encoding) if class_list else None,
        zip_encoding=grading.known_encoding(zip_encoding),
        replace=replace,
    )
    grading.grade(running.for_camp(request, camp, encoding) if camp else request)


@camps.command("new")
def new_camp(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    plan: Annotated[str, typer.Option(help="one-day or three-day.")] = "three-day",
) -> None:
    """Write a teaching plan as DIR/camp.toml, with an empty class list beside it."""
    from course.camp.plan import new_camp

    path = new_camp(folder, plan, packs.built_in())
    print(_("Wrote {path}. Edit it, and fill in the class list beside it.", path=path))


@app.command()
def exam(
    camp: Annotated[Path, typer.Argument(metavar="CAMP", help="The camp's camp.toml.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the exam.")],
    questions: Annotated[int, typer.Option(min=1, help="The most that a paper has.")] = 8,
    pack: PackOption = None,
    list_encoding: ListEncoding = "utf-8",
) -> None:
    """For instructors: write a paper for each learner, and the pack that marks them."""
    from course.camp import running
    from course.grading.grading import known_encoding

    print(running.set_exam(camp, out, packs.named(pack), questions, known_encoding(list_encoding)))


@app.command()
def ready() -> None:
    """Check that this machine can run the course, and print a line for your instructor."""
    from course.camp.ready import report

    will_do, line = report(Path.cwd())
    print(line)
    raise typer.Exit(0 if will_do else 1)
