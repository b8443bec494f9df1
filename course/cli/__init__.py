"""The `course` command: arguments only. Work is imported late, so that `--help` is quick."""

import atexit
import gc
import sys

import typer

from course.cli import author, explain, help_texts, study, teach
from course.errors import CourseError
from course.language import _

app = typer.Typer(
    help="Tensor Shapes for Sequence Models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.info.context_settings = {"obj": app}  # for the command that lists the help texts
for audience in (study, explain, teach, author):
    app.add_typer(audience.app)


def main() -> None:
    atexit.register(gc.freeze)  # a last collection of torch's objects would only delay the prompt
    # A path or a learner's name must not crash a console that is not UTF-8.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        command = typer.main.get_command(app)
        help_texts.translate(command)
        command()
    except CourseError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            _(
                "{path} could not be used: {error}.",
                path=error.filename or _("A file"),
                error=error.strerror or error,
            )
        )
