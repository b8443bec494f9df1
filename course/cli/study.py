"""Commands for learners."""

from pathlib import Path
from typing import Annotated

import typer

from course import packs, workspace
from course.errors import CourseError

app = typer.Typer()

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
    solutions: Annotated[bool | None, typer.Option(help="Include the solutions.")] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A pack in place of the built-in course.")
    ] = None,
) -> None:
    """Copy the notebooks to DIR, never overwriting, and open JupyterLab there.

    Other options go to JupyterLab.
    """
    from course.workspace import launching, stored_outputs

    extra = list(context.args)
    if folder.startswith("-"):
        folder, extra = str(workspace.DEFAULT), [folder, *extra]
    place = Path(folder).expanduser()
    added = workspace.start(place, solutions, pack and packs.load(pack.expanduser()).folder)
    if added:
        stored_outputs.trust(added)
    print(f"Your workspace is {place.resolve()} ({len(added)} notebooks added).")
    if launch:
        raise typer.Exit(launching.launch(place, extra))


@app.command()
def progress(folder: WorkspaceOption = None) -> None:
    """Show which exercises you have passed."""
    place = _workspace(folder)
    from course.learner.overview import Overview

    overview = Overview(place)
    print(f"Workspace: {place}")
    overview.show()


@app.command()
def reset(
    chapter: Annotated[int, typer.Argument(metavar="NN", help="The chapter's number.")],
    folder: WorkspaceOption = None,
) -> None:
    """Restore a chapter's notebooks and progress, keeping a backup of yours."""
    from course.workspace import progress as progress_file
    from course.workspace import stored_outputs

    place = _workspace(folder)
    chosen = packs.load(workspace.source(place)).chapter(chapter)
    backup = workspace.new_backup(place, chapter)
    stored_outputs.trust(workspace.restore(place, chosen.notebook, backup))
    print(f"Chapter {chapter:02} is as new. Your versions are in {backup}.")
    print("If its notebooks are open in JupyterLab, close them without saving.")
    ids = [p.id for p in chosen.predictions] + [e.id for e in chosen.exercises]
    progress_file.forget(place, ids, backup)
