"""The words of `--help`, which Typer takes from docstrings and options before any translating."""

from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

from course.language import _


def _described(command: Any) -> Iterator[Any]:
    yield from (each for each in (command, *command.params) if getattr(each, "help", None))
    for inner in getattr(command, "commands", {}).values():
        yield from _described(inner)


def of(command: Any) -> list[str]:
    return [cleandoc(each.help) for each in _described(command)]


def translate(command: Any) -> None:
    for each in _described(command):
        each.help = _(cleandoc(each.help))
