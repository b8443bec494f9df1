"""run.py's decisions, with pip and venv replaced. `.ci/run` makes the real install."""

import shutil
import subprocess

import pytest

import run


@pytest.fixture
def calls(tmp_path, monkeypatch):
    made = []

    def create(folder, **_):
        made.append("venv")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        run.PYTHON.touch()

    monkeypatch.setattr(run, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(run, "PYTHON", tmp_path / ".venv/python")
    monkeypatch.setattr(run, "UNFINISHED", tmp_path / "unfinished")
    monkeypatch.setattr(run.venv, "create", create)
    monkeypatch.setattr(run, "install", lambda extras: made.append(f"pip{extras}"))
    return made


def fail_to_set_up(monkeypatch, extras, error, ending):
    def install(_):
        raise error

    with monkeypatch.context() as patch, pytest.raises(ending):
        patch.setattr(run, "install", install)
        run.set_up(extras)


def test_each_requirement_is_installed_once(calls):
    for extras in ("", "", "[test]", "[test]", ""):
        run.set_up(extras)
    assert calls == ["venv", "pip", "pip[test]"]


def test_an_interrupted_install_starts_afresh(calls, monkeypatch):
    fail_to_set_up(monkeypatch, "", KeyboardInterrupt(), KeyboardInterrupt)
    run.set_up("")
    assert calls == ["venv", "venv", "pip"]


def test_failing_to_add_the_test_tools_keeps_the_course_usable(calls, monkeypatch):
    run.set_up("")
    fail_to_set_up(monkeypatch, "[test]", subprocess.CalledProcessError(1, "pip"), SystemExit)
    run.set_up("")
    assert calls == ["venv", "pip"]


@pytest.mark.parametrize(
    ("settings", "own"),
    [("", False), ("global.timeout='9'", False), (":env:.find-links='wheels'", True)],
)
def test_pips_own_sources_are_respected(settings, own):
    assert run.pip_has_own_sources(settings) == own


def test_arguments_reach_their_command():
    assert run.module_and_arguments(["--port=9"]) == ["course", "start", "--port=9"]
    assert run.module_and_arguments(["reset", "4"]) == ["course", "reset", "4"]
    assert run.module_and_arguments(["test", "-x"])[::5] == ["pytest", "-x"]
