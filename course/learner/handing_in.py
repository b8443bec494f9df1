"""`hand_in`: `course submit` as a form, for a learner who has no terminal."""

import base64
import os
import subprocess
import sys
from dataclasses import replace
from html import escape
from pathlib import Path

from course import language, workspace
from course.display.cards import Card, card, paragraphs
from course.display.shown import notebook_shell
from course.errors import CourseError
from course.language import _
from course.workspace import settings

ZIP = "hand-in.zip"


def _submit(folder: Path, id: str) -> str:
    """The HTML of what `course submit` says. In its own process, it leaves this kernel alone."""
    command = [sys.executable, "-m", "course", "submit", f"--id={id}", f"--workspace={folder}"]
    speech = {"PYTHONIOENCODING": "utf-8", "COURSE_LANG": language.current()}
    run = subprocess.run(
        [*command, f"--out={folder / ZIP}"],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | speech,
    )
    if run.returncode:
        raise CourseError(run.stderr.strip())
    settings.write(folder, replace(settings.read(folder), learner=id.strip()))
    # An address that holds the file works under any server, JupyterHub included.
    address = (
        "data:application/zip;base64," + base64.b64encode((folder / ZIP).read_bytes()).decode()
    )
    name, label = escape(f"hand-in-{id.strip()}.zip"), escape(_("Download the file"))
    link = f'<a download="{name}" href="{address}"><u>{label}</u></a>'
    return card(_("Send this file to your instructor"), link + paragraphs(run.stdout), "good")


def hand_in() -> None:
    """Show a form that saves your notebooks and packs your answers into one zip."""
    folder, shell = workspace.find(), notebook_shell()
    if folder is None or shell is None:
        Card(_("Hand in"), _("Run `course submit --id ID` in your workspace.")).show()
        return
    from course.widgets.form import Form  # ipywidgets is slow to import

    heading = Card(_("Hand in"), _("This saves your notebooks, and packs your answers."), "batch")
    labels = {"box": _("Your id"), "example": "2026001", "commit": _("Hand in")}
    place, id = folder.resolve(), settings.read(folder).learner
    form = Form(heading, labels, lambda text: _submit(place, text), text=id, saves=True)
    shell.display_pub.publish(*form._repr_mimebundle_())
