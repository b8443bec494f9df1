"""The `course` command. Each subcommand imports its work late, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from course import workspace
from course.camp.limits import Limits
from course.errors import CourseError

app = typer.Typer(
    help="Tensor Shapes for Sequence Models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

WorkspaceOption = Annotated[
    Path | None, typer.Option("--workspace", help="The workspace, if it is not the nearest one.")
]


def _workspace(named: Path | None) -> Path:
    if named is not None:
        if not (named / workspace.MARKER).is_file():
            raise CourseError(f"{named} is not a workspace. `course start {named}` makes it one.")
        return named
    # From the folder in which `course start` was run, the workspace is one level down.
    found = workspace.find(Path.cwd() / workspace.DEFAULT)
    if found is None:
        raise CourseError("There is no workspace here. Run `course start`, or give --workspace.")
    return found


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def start(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="[DIR]")] = str(workspace.DEFAULT),
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
    solutions: Annotated[bool, typer.Option(help="Include the solutions.")] = True,
) -> None:
    """Copy the notebooks to DIR, never overwriting, and open JupyterLab there.

    Other options go to JupyterLab.
    """
    from course import launching, stored_outputs

    extra = list(context.args)
    if folder.startswith("-"):
        folder, extra = str(workspace.DEFAULT), [folder, *extra]
    place = Path(folder).expanduser()
    added = workspace.start(place, solutions)
    if added:
        stored_outputs.trust(added)
    print(f"Your workspace is {place.resolve()} ({len(added)} notebooks added).")
    if launch:
        raise typer.Exit(launching.launch(place, extra))


@app.command()
def progress(folder: WorkspaceOption = None) -> None:
    """Show which exercises you have passed."""
    place = _workspace(folder)
    from course.overview import Overview

    overview = Overview(place)
    print(f"Workspace: {place}")
    overview.show()


@app.command()
def reset(
    chapter: Annotated[int, typer.Argument(metavar="NN", help="The chapter's number.")],
    folder: WorkspaceOption = None,
) -> None:
    """Restore a chapter's notebooks and progress, keeping a backup of yours."""
    from course import progress as progress_file
    from course import stored_outputs
    from course.catalog import CHAPTERS

    if chapter not in CHAPTERS:
        raise CourseError(f"There is no chapter {chapter}. Choose from 00 to {max(CHAPTERS):02}.")
    place, chosen = _workspace(folder), CHAPTERS[chapter]
    backup = workspace.new_backup(place, chapter)
    stored_outputs.trust(workspace.restore(place, chosen.notebook, backup))
    print(f"Chapter {chapter:02} is as new. Your versions are in {backup}.")
    print("If its notebooks are open in JupyterLab, close them without saving.")
    ids = [p.id for p in chosen.predictions] + [e.id for e in chosen.exercises]
    progress_file.forget(place, ids, backup)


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
    from course.camp import grading

    grading.grade(submissions, out, chapter or (), Limits(timeout, memory), workers, sandbox)


@app.command()
def build(
    chapters: Annotated[list[int] | None, typer.Argument(metavar="[NN]...")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only report stale sheets.")] = False,
) -> None:
    """For authors: derive exercises/ from solutions/ and refresh the stored outputs."""
    from course import authoring

    here = Path.cwd()
    sources = [f for f in (here, *here.parents) if (f / "solutions").is_dir()]
    if not sources or not (sources[0] / "pyproject.toml").is_file():
        raise CourseError("Run `course build` in a checkout of the course, not in a workspace.")
    root = sources[0]
    if not check:
        for path in authoring.build(root, chapters or ()):
            print(f"Wrote {path.relative_to(root)}")
    elif stale := authoring.stale_sheets(root):
        raise CourseError(
            f"Stale in exercises/: {', '.join(stale)}. Run `course build`, and delete any sheet "
            "whose solution is gone."
        )
    else:
        print("exercises/ is up to date.")


def main() -> None:
    # A path or a learner's name must not crash a console that is not UTF-8.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except CourseError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'A file'} could not be used: {error.strerror or error}.")
