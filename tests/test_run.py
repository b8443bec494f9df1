"""run.py's decisions, with pip and venv replaced. `.ci/run` makes the real install."""

import shutil
import subprocess

import pytest
import typer

import run
from course import cli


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


def test_every_command_is_handed_on():
    assert set(typer.main.get_command(cli.app).commands) <= set(run.COMMANDS)


LINUX = {"system": "Linux", "machine": "x86_64", "libc_ver": ("glibc", "2.28")}
MAC = {"system": "Darwin", "machine": "arm64", "mac_ver": ("14.0", "", "")}
WINDOWS = {"system": "Windows", "build": "win-amd64"}


@pytest.mark.parametrize(
    ("computer", "reason"),
    [
        (LINUX, None),
        (MAC, None),
        (WINDOWS | {"folder": "C:/" + "a" * 64}, None),
        (WINDOWS | {"folder": "C:/课程"}, None),
        (LINUX | {"python": (3, 15, 0)}, "3.11 to 3.14"),
        (LINUX | {"python": (3, 10, 9)}, "3.11 to 3.14"),
        (LINUX | {"libc_ver": ("glibc", "2.17")}, "glibc 2.28"),
        (LINUX | {"libc_ver": ("", "")}, "glibc 2.28"),
        (MAC | {"machine": "x86_64"}, "Intel Macs"),
        (MAC | {"mac_ver": ("13.6.1", "", "")}, "macOS 14"),
        (WINDOWS | {"build": "win-arm64"}, "Arm Python"),
        (WINDOWS | {"folder": "C:/" + "a" * 65}, "too long a path"),
        (WINDOWS | {"folder": "C:/课程", "python": (3, 12, 3)}, "misreads"),
    ],
)
def test_a_computer_that_cannot_install_is_told_why(monkeypatch, computer, reason):
    with monkeypatch.context() as patch:
        for name in ("system", "machine", "libc_ver", "mac_ver"):
            patch.setattr(run.platform, name, lambda name=name: computer[name])
        patch.setattr(run.sysconfig, "get_platform", lambda: computer["build"])
        patch.setattr(run.locale, "getencoding", lambda: "cp936")
        patch.setattr(run.sys, "version_info", computer.get("python", (3, 12, 4)))
        patch.setattr(run, "long_paths_allowed", lambda: False)
        patch.setattr(run, "ROOT", computer.get("folder"))
        found = run.obstacle()
    assert reason in found if reason else found is None


def test_pip_does_not_run_where_it_cannot_succeed(calls, monkeypatch):
    monkeypatch.setattr(run, "obstacle", lambda: "No wheels.")
    with pytest.raises(SystemExit, match="No wheels."):
        run.set_up("")
    assert calls == []


@pytest.mark.parametrize("index", ["", "https://mirror.example/cpu"])
def test_with_a_mirror_cuda_is_announced_or_avoided(tmp_path, monkeypatch, capsys, index):
    commands = []
    monkeypatch.setenv("COURSE_TORCH_INDEX", index)
    monkeypatch.setattr(run, "VENV", tmp_path)
    monkeypatch.setattr(run.sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "check_output", lambda _: b"global.index-url='mirror'")
    monkeypatch.setattr(subprocess, "check_call", lambda command, cwd: commands.append(command))
    run.install("")
    assert ("CUDA" in capsys.readouterr().out) == (not index)
    assert (index in commands[0]) == bool(index)
