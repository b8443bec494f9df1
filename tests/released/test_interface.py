"""Every name, argument, flag and id that has been released. interface.json only ever grows."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest
import typer

from course import cli
from course.catalog import CHAPTERS, EXERCISES, PREDICTIONS

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_bytes())
NAMES = [(module, name) for module, names in RELEASED["names"].items() for name in names]


@pytest.mark.parametrize("module", RELEASED["names"])
def test_a_module_can_be_imported(module):
    assert import_module(module).__name__ == module


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_a_name_takes_every_call_that_it_took(module, name):
    found, released = getattr(import_module(module), name), RELEASED["names"][module][name]
    if released is None:
        return
    signature = inspect.signature(found)
    by_position = [n for n, kind, _ in released if kind.startswith("POSITIONAL")]
    by_name = [n for n, kind, _ in released if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]
    required = [n for n, _, has_default in released if n in by_name and not has_default]
    assert list(signature.parameters)[: len(by_position)] == by_position
    signature.bind_partial(*by_position)
    signature.bind(**dict.fromkeys(by_name))
    signature.bind(**dict.fromkeys(required))
    kinds = {parameter.kind.name for parameter in signature.parameters.values()}
    assert {kind for _, kind, _ in released if kind.startswith("VAR")} <= kinds


@pytest.mark.parametrize(("command", "flags"), RELEASED["commands"].items())
def test_a_command_keeps_its_flags(command, flags):
    parameters = typer.main.get_command(cli.app).commands[command].params
    assert set(flags) <= {flag for each in parameters for flag in each.opts + each.secondary_opts}


@pytest.mark.parametrize(("notebook", "ids"), RELEASED["chapters"].items())
def test_a_chapter_keeps_its_ids(notebook, ids):
    chapter = CHAPTERS[int(notebook[:2])]
    assert chapter.notebook == notebook
    for id in ids["predictions"]:
        assert PREDICTIONS[id] in chapter.predictions
    for id, mistakes in ids["exercises"].items():
        assert EXERCISES[id].chapter == chapter.number
        assert set(mistakes) <= {mistake.name for mistake in EXERCISES[id].mistakes}
