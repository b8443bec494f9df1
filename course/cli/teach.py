"""Commands for instructors."""

from pathlib import Path
from typing import Annotated

import typer

from course.grading.limits import Limits

app = typer.Typer()


@app.command()
def grade(
    submissions: Annotated[
        Path, typer.Argument(help="A folder or zip with a folder, zip or notebook per learner.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results.")],
    chapter: Annotated[
        list[int] | None, typer.Option(metavar="NN", help="Only this chapter. May be repeated.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, help="Seconds for a cell, or for an answer.")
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
) -> None:
    """For instructors: write grades.csv, a feedback page for each learner and report.html."""
    from course.grading import grading

    grading.grade(submissions, out, chapter or (), Limits(timeout, memory), workers, sandbox)
