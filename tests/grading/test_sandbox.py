"""What sandboxed code can reach, tried on this test's own files and loopback server."""

import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from course.errors import CourseError
from course.grading import sandbox
from tests import material
from tests.grading.handing_in import IDS, answered, cell, grade, grades, write

LEAVES_THINGS = """
import os, subprocess, sys
for folder in (".", "/dev/shm"):
    open(f"{folder}/left", "w").close()
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
"""
LOOKS_AROUND = """
import os, socket, course.workspace
own = f"__KMP_REGISTERED_LIB_{{os.getpid()}}_{{os.getuid()}}"  # conda's OpenMP, after each fork
assert os.listdir() == [] and os.listdir("/dev/shm") in ([], [own])
assert len([name for name in os.listdir("/proc") if name.isdigit()]) == 2
assert "TEST_SECRET" not in os.environ
assert [path for path in {private!r} if os.path.exists(path)] == []
assert os.listdir(course.workspace.material()) == []
messages = [name for place, folders, names in os.walk("/course-messages") for name in names]
assert "course-npu.mo" in messages and all(name.startswith("course-") for name in messages)
assert not any(os.access(path, os.W_OK) for path in ("/", "/dev", course.__path__[0]))
assert socket.socket().connect_ex(("127.0.0.1", {port})) != 0
"""


@pytest.fixture
def bubblewrap(needs):
    try:
        sandbox.command([])
    except CourseError as error:
        needs(False, f"bubblewrap, but {error}")


def test_an_installed_wheel_grades_in_a_sandbox_that_shows_nothing_private(bubblewrap, tmp_path):
    [wheel] = WheelBuilder(str(material.ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # The hardest place for them: inside a folder that the sandbox has to show.
    handed_in, out = site / "in", site / "out"
    private = [tmp_path / "notes.txt", handed_in / "a.ipynb", out / ".course-grading"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        looks = LOOKS_AROUND.format(private=list(map(str, private)), port=server.getsockname()[1])
        looks += f"assert course.__file__.startswith({str(site)!r})"
        write(tmp_path, {"notes.txt": b"mine"})
        write(handed_in, {"a.ipynb": answered(LEAVES_THINGS), "b.ipynb": answered(looks)})
        options = ["--sandbox", "--workers=1", "--chapter=04", "--timeout=60"]
        subprocess.run(
            [sys.executable, "-m", "course", "grade", handed_in, "--out", out, *options],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(site), "TEST_SECRET": "1"},
            check=True,
        )
    for name in "ab":
        assert grades(out)[name]["total"] == str(len(IDS))
        assert "Error" not in (out / f"feedback/{name}.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_simulators_errors_are_in_each_learners_language(bubblewrap, tmp_path, sandboxed):
    answer = "from course import npu\ndef fetch_result(*given):\n    npu.aclrtFree(7)"
    for language in ("en", "zh"):
        about = {"role": "exercise", "chapter": 12, "language": language}
        sheet = {"cells": [cell(answer)], "metadata": {"course": about}}
        write(tmp_path / "in", {f"{language}.ipynb": json.dumps(sheet).encode()})
    grade(tmp_path / "in", tmp_path / "out", [12], sandboxed=sandboxed)
    english, chinese = (
        (tmp_path / f"out/feedback/{name}.html").read_text(encoding="utf-8")
        for name in ("en", "zh")
    )
    assert "must be a device address" in english and "设备侧地址" not in english
    assert "must be a device address" not in chinese and "设备侧地址" in chinese


def test_a_checkout_shows_its_package_and_nothing_else(bubblewrap, tmp_path, monkeypatch):
    names = ("course/__init__.py", "solutions/a.ipynb", "in/a.ipynb", "course/out/grades.csv")
    checkout = write(tmp_path / "checkout", dict.fromkeys(names, b"text"))
    monkeypatch.setattr(sandbox, "PACKAGE", checkout / "course")
    monkeypatch.syspath_prepend(checkout)
    listing = f"import pathlib; print(*pathlib.Path({str(checkout)!r}).rglob('*.*'))"
    wrapper = sandbox.command([checkout / "in", checkout / "course/out"])
    seen = subprocess.check_output([*wrapper, sys.executable, "-c", listing], text=True)
    assert seen.strip() == str(checkout / names[0])


def test_it_says_why_there_is_no_sandbox(needs, tmp_path, monkeypatch, capsys):
    needs(shutil.which("sh"), "a POSIX shell")
    write(
        tmp_path, {"in/Ana.ipynb": b"", "bin/bwrap": b"#!/bin/sh\necho no namespaces >&2; exit 1"}
    )
    (tmp_path / "bin/bwrap").chmod(0o755)
    for path, reason in (("in", "not installed"), ("bin", "cannot run (no namespaces)")):
        monkeypatch.setenv("PATH", str(tmp_path / path))
        grade(tmp_path / "in", tmp_path / "out", [4], sandboxed=None)
        said = capsys.readouterr().out
        assert "could read the keys" in said and reason in said
        with pytest.raises(CourseError, match="Nothing was graded"):
            grade(tmp_path / "in", tmp_path / "out", sandboxed=True)


def test_it_names_apparmor_and_the_remedy(needs, tmp_path, monkeypatch):
    needs(shutil.which("sh"), "a POSIX shell")
    write(tmp_path, {"switch": b"1\n", "bwrap": b"#!/bin/sh\necho Permission denied >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sandbox, "APPARMOR_SWITCH", tmp_path / "switch")
    with pytest.raises(CourseError, match="AppArmor.*sysctl kernel.apparmor_restrict"):
        sandbox.command([])
