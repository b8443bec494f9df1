"""The command that explains an error message."""

import sys
from typing import Annotated

import typer

from course.errors import CourseError
from course.language import _

app = typer.Typer()


# A pasted message holds words such as "-1", which are not options.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    message: Annotated[list[str] | None, typer.Argument(metavar="[MESSAGE]...")] = None,
) -> None:
    """Say what an error message means. Give it in quotes, or on standard input."""
    from course.shape_doctor import explaining

    text = " ".join(message or ())
    if not text and not sys.stdin.isatty():
        text = sys.stdin.buffer.read().decode("utf-8", "replace")
    if not text.strip():
        raise CourseError(_('Give the error message in quotes: course explain "the message"'))
    if explaining.explain(text).kind is None:
        raise typer.Exit(1)
