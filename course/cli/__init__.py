"""The `course` command: arguments only. Work is imported late, so that `--help` is quick."""

import sys

import typer

from course.cli import author, explain, study, teach
from course.errors import CourseError

app = typer.Typer(
    help="Tensor Shapes for Sequence Models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for audience in (study, explain, teach, author):
    app.add_typer(audience.app)


def main() -> None:
    # A path or a learner's name must not crash a console that is not UTF-8.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except CourseError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'A file'} could not be used: {error.strerror or error}.")
