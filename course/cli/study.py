"""Commands for learners."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from course import language, packs, workspace
from course.errors import CourseError
from course.language import _
from course.workspace import launching, settings, stored_outputs
from course.workspace import progress as progress_file
from course.workspace.folder import Changes

app = typer.Typer()

WorkspaceOption = Annotated[
    Path | None, typer.Option("--workspace", help="The workspace, if it is not the nearest one.")
]


def _workspace(context: typer.Context, named: Path | None) -> Path:
    """The workspace that a command is about. From here on, the command speaks its language."""
    if named is not None and not (named / workspace.MARKER).is_file():
        message = _("{path} is not a workspace. `course start {path}` makes it one.")
        raise CourseError(message.format(path=named))
    # From the folder in which `course start` was run, the workspace is one level down.
    found = named or workspace.find(Path.cwd() / workspace.DEFAULT)
    if found is None:
        raise CourseError(_("There is no workspace here. Run `course start`, or give --workspace."))
    progress_file.file_in(found)  # says so if the folder has gone
    context.with_resource(language.speaking(_language(None) or settings.read(found).language))
    return found


def _language(typed: str | None) -> str | None:
    """The language that was asked for, by an option or by `COURSE_LANG`."""
    typed = typed or os.environ.get("COURSE_LANG")
    if typed and not language.code(typed):
        message = _("There is no language {name}. Choose from: {known}.")
        raise CourseError(message.format(name=typed, known=", ".join(language.LANGUAGES)))
    return typed and language.code(typed)


def _report(place: Path, changes: Changes, about_waiting: str) -> None:
    added, updated = (
        sum(name.endswith(".ipynb") for name in names) for names in (changes.added, changes.updated)
    )
    message = _("Your workspace is {path} ({added} notebooks added, {updated} updated).")
    print(message.format(path=place.resolve(), added=added, updated=updated))
    if changes.backup:
        print(_("Your earlier versions are in {path}.", path=changes.backup))
    if changes.waiting:
        print(about_waiting, *changes.waiting, sep="\n  ")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def start(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="[DIR]")] = str(workspace.DEFAULT),
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
    solutions: Annotated[bool | None, typer.Option(help="Include the solutions.")] = None,
    pack: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A pack in place of the built-in course.")
    ] = None,
    camp: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A camp.toml: take only what it sets.")
    ] = None,
    lang: Annotated[str | None, typer.Option(metavar="en|zh", help="The language.")] = None,
) -> None:
    """Copy the notebooks to DIR, keeping any that you have changed, and open JupyterLab there.

    Other options go to JupyterLab.
    """
    extra = list(context.args)
    if folder.startswith("-"):
        folder, extra = str(workspace.DEFAULT), [folder, *extra]
    place = Path(folder).expanduser()
    pack = pack and packs.load(pack.expanduser()).folder
    choices: dict[str, Any] = {"solutions": solutions}
    before, spoken = settings.read(place).language, _language(lang)
    if camp is not None:
        from course.camp.plan import Camp

        plan = Camp.read(camp.expanduser(), packs.load(pack or workspace.source(place)))
        choices |= {"camp": plan.name, "chapters": plan.chapters, "exercises": plan.exercises}
        choices["solutions"] = plan.solutions if solutions is None else solutions
        spoken = spoken or plan.language
    choices["language"] = spoken = spoken or before
    context.with_resource(language.speaking(spoken))
    # A change of language is meant for every notebook, whether the learner has changed it or not.
    changes = (workspace.prepare if spoken == before else workspace.update)(place, pack, **choices)
    stored_outputs.trust_ours(place)
    advice = _(
        "These have a newer version, but you have changed your copies. `course update` fetches "
        "the new versions, and keeps your work:"
    )
    _report(place, changes, advice)
    if launch:
        raise typer.Exit(launching.launch(place, extra))


@app.command()
def update(context: typer.Context, folder: WorkspaceOption = None) -> None:
    """Bring the notebooks up to date, keeping your answers, added cells and marks."""
    place = _workspace(context, folder)
    changes = workspace.update(place)
    stored_outputs.trust_ours(place)
    advice = _("These cannot be read, and were left alone. `course reset NN` replaces a chapter:")
    _report(place, changes, advice)
    if changes.updated:
        print(_("If these notebooks are open in JupyterLab, close them without saving."))


@app.command()
def progress(context: typer.Context, folder: WorkspaceOption = None) -> None:
    """Show which exercises you have passed."""
    place = _workspace(context, folder)
    from course.learner.overview import Overview

    overview = Overview(place)
    print(_("Workspace: {path}", path=place))
    overview.show()


@app.command()
def reset(
    context: typer.Context,
    chapter: Annotated[int, typer.Argument(metavar="NN", help="The chapter's number.")],
    folder: WorkspaceOption = None,
) -> None:
    """Restore a chapter's notebooks and progress, keeping a backup of yours."""
    place = _workspace(context, folder)
    chosen = packs.load(workspace.source(place)).chapter(chapter)
    if chapter not in (settings.read(place).chapters or [chapter]):
        raise CourseError(_("Your camp does not include chapter {n:02}.", n=chapter))
    backup = workspace.new_backup(place, chapter)
    workspace.restore(place, chosen.notebook, backup)
    stored_outputs.trust_ours(place)
    print(_("Chapter {n:02} is as new. Your versions are in {path}.", n=chapter, path=backup))
    print(_("If these notebooks are open in JupyterLab, close them without saving."))
    ids = [p.id for p in chosen.predictions] + [e.id for e in chosen.exercises]
    progress_file.forget(place, ids, backup)


@app.command()
def submit(
    context: typer.Context,
    id: Annotated[str, typer.Option("--id", help="The id that your instructor knows you by.")],
    folder: WorkspaceOption = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The zip to write.")] = None,
) -> None:
    """Pack your answers into one small zip, to hand in."""
    place = _workspace(context, folder)
    from course.camp import submitting

    pack, set_ids = packs.load(workspace.source(place)), settings.read(place).exercises
    lines = submitting.submit(place, id, out, pack, set_ids)
    print(_("Wrote {path}", path=next(lines)))
    for line in lines:
        print(line, flush=True)
