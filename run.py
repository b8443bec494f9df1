"""Set the course up in .venv, then start it. Needs only Python 3.11 or newer.

python run.py [DIR] [options]    open JupyterLab (see `python run.py --help`)
python run.py test [options]     run the tests; options go to pytest
python run.py progress           and likewise reset, grade and build
"""

from __future__ import annotations

import hashlib
import os
import re
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Outside .venv, so that it outlives a half-deleted one.
UNFINISHED = ROOT / ".venv-unfinished"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
COMMANDS = ("start", "progress", "reset", "grade", "build")


def stamp(extras: str) -> Path:
    """A file that exists once these requirements have been installed, in this place."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()[:16]
    return VENV / f"installed-{digest}{extras}"


def pip_has_own_sources(settings: str) -> bool:
    return bool(re.search(r"\.(index-url|extra-index-url|find-links|no-index)=", settings))


def install(extras: str) -> None:
    pip = [str(PYTHON), "-m", "pip", "--disable-pip-version-check"]
    pinned = [*pip, "install", "--constraint", "constraints.txt"]
    settings = subprocess.check_output([*pip, "config", "list"]).decode(errors="replace")
    # On Linux, PyPI's torch comes with several gigabytes of CUDA that the course never uses.
    if sys.platform == "linux" and not pip_has_own_sources(settings):
        subprocess.check_call(
            [*pinned, "--no-deps", "--index-url", CPU_TORCH_INDEX, "torch"], cwd=ROOT
        )
    subprocess.check_call([*pinned, "--editable", f".{extras}"], cwd=ROOT)


def set_up(extras: str) -> None:
    usable = PYTHON.exists() and not UNFINISHED.exists()
    if usable and stamp(extras).exists():
        return
    print("Installing the course in .venv. The first time, this takes a few minutes.", flush=True)
    UNFINISHED.touch()
    try:
        if not usable:
            # An interrupted pip can leave half a package that it believes to be whole.
            venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
        install(extras)
    except subprocess.CalledProcessError as error:
        if usable and error.returncode > 0:
            UNFINISHED.unlink()  # pip gave up by itself, so what worked before still does
        sys.exit(
            "The install failed; the reason is above. Check your network and disk space, then run "
            "this again. (On Debian and Ubuntu, Python also needs the python3-venv package.)"
        )
    for outdated in set(VENV.glob("installed-*")) - {stamp("[test]")}:
        outdated.unlink()
    stamp("").touch()
    stamp(extras).touch()
    UNFINISHED.unlink()


def module_and_arguments(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["test"]:
        # nbval needs all the cells of a notebook to go to one worker.
        return ["pytest", "-n", "auto", "--maxprocesses=4", "--dist=loadfile", *arguments[1:]]
    if arguments and arguments[0] in COMMANDS:
        return ["course", *arguments]
    return ["course", "start", *arguments]


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The course needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    try:
        set_up("[test]" if testing else "")
    except KeyboardInterrupt:
        sys.exit("\nThe install was interrupted. Run this again to finish it.")
    if testing:
        os.chdir(ROOT)
    command = [str(PYTHON), "-m", *module_and_arguments(arguments)]
    if os.name == "posix":
        os.execv(PYTHON, command)
    # Ctrl-C is the command's to answer.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
