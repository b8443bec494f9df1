"""Set the course up in .venv, then start it. Needs only Python 3.11 to 3.14.

python run.py [DIR] [options]    open JupyterLab (see `python run.py --help`)
python run.py test [options]     run the tests; options go to pytest
python run.py progress           and likewise every other `course` command
"""

from __future__ import annotations

import gettext
import hashlib
import locale
import os
import platform
import re
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Outside .venv, so that it outlives a half-deleted one.
UNFINISHED = ROOT / ".venv-unfinished"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
COMMANDS = (
    *("start", "update", "progress", "reset", "ready", "submit", "explain"),
    *("grade", "camp", "exam", "new", "build", "mutate", "translate"),
)
# From the wheels of the torch and onnxruntime in constraints.txt. Check these when a pin moves.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_MACOS, OLDEST_GLIBC = 14, (2, 28)
LONGEST_FILE_IN_A_WHEEL = 167
WINDOWS_PATH_LIMIT = 259

CATALOGUE = ROOT / "translations/zh_CN/compiled/course-cli.mo"


def _(message: str, **facts: object) -> str:
    """The message in the language asked for. The package's own `_` is not installed yet."""
    asked = re.search(r"--lang[= ](\S+)", " ".join(sys.argv))
    language = asked[1] if asked else os.environ.get("COURSE_LANG", "")
    if language.lower().startswith("zh") and CATALOGUE.is_file():
        with CATALOGUE.open("rb") as file:
            message = gettext.GNUTranslations(file).gettext(message)
    return message.format(**facts)


def long_paths_allowed() -> bool:
    if sys.platform != "win32":
        return False
    import winreg

    try:
        place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def windows_obstacle(folder: str) -> str | None:
    # The platform of this Python, not of the computer: Windows on Arm can run the x64 one.
    if sysconfig.get_platform() != "win-amd64":
        return _(
            "PyTorch has no package for a 32-bit or an Arm Python on Windows. Install the "
            "'Windows installer (64-bit)' from python.org, which Windows 11 on Arm also runs."
        )
    move = _(
        "Move this folder to a short path in English letters, such as {path}.", path="C:\\course"
    )
    longest = len(f"{folder}/.venv/Lib/site-packages/") + LONGEST_FILE_IN_A_WHEEL
    if longest > WINDOWS_PATH_LIMIT and not long_paths_allowed():
        return _("From here, PyTorch's files would have too long a path for Windows.") + " " + move
    # The editable install names this folder in UTF-8, which older Pythons read as the locale's.
    misread = sys.version_info < (3, 12, 4) and locale.getencoding() != "cp65001"
    if misread and not folder.isascii():
        return _("Python before 3.12.4 misreads this folder's name.") + " " + move
    return None


def mac_obstacle() -> str | None:
    if platform.machine() != "arm64":
        return _(
            "PyTorch no longer has a pip package for Intel Macs. (If this Mac has Apple silicon, "
            "use the Python from python.org.)"
        )
    # A Python built for an old macOS is told 10.16, whatever the real version is.
    if 11 <= int(platform.mac_ver()[0].split(".")[0] or 0) < OLDEST_MACOS:
        return _("PyTorch's pip package needs macOS 14 or newer.")
    return None


def linux_obstacle() -> str | None:
    library, version = platform.libc_ver()
    recent = library == "glibc" and tuple(map(int, version.split(".")[:2])) >= OLDEST_GLIBC
    if not recent or platform.machine() not in ("x86_64", "aarch64"):
        return _("PyTorch's pip package needs 64-bit Linux with glibc 2.28 or newer.")
    return None


def obstacle() -> str | None:
    """Why the pinned packages cannot be installed here, and what to do instead."""
    free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    if free_threaded or not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return _(
            "The course needs Python 3.11 to 3.14, and not a free-threaded build. This is "
            "{version}. Install Python 3.13 from python.org, and run this with it.",
            version=sys.version.split()[0],
        )
    if platform.system() == "Windows":
        return windows_obstacle(str(ROOT))
    advice = _(
        "conda-forge has its own builds: install Miniforge, and follow the conda route in "
        "docs/learners.md. If that fails too, run the course on another computer."
    )
    reason = mac_obstacle() if platform.system() == "Darwin" else linux_obstacle()
    return reason and f"{reason} {advice}"


def stamp(extras: str) -> Path:
    """A file that exists once these requirements have been installed, in this place."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()[:16]
    return VENV / f"installed-{digest}{extras}"


def pip_has_own_sources(settings: str) -> bool:
    return bool(re.search(r"\.(index-url|extra-index-url|find-links|no-index)=", settings))


def has_pinned_torch() -> bool:
    pin = re.findall(r"(?m)^torch==([\d.]+)", (ROOT / "constraints.txt").read_text("utf-8"))[0]
    return any(VENV.glob(f"lib/*/site-packages/torch-{pin}*.dist-info"))


def install(extras: str) -> None:
    pip = [str(PYTHON), "-m", "pip", "--disable-pip-version-check"]
    pinned = [*pip, "install", "--constraint", "constraints.txt"]
    settings = subprocess.check_output([*pip, "config", "list"]).decode(errors="replace")
    # On Linux, PyPI's torch comes with several gigabytes of CUDA that the course never uses.
    if sys.platform == "linux" and not has_pinned_torch():
        index = os.environ.get("COURSE_TORCH_INDEX")
        if index or not pip_has_own_sources(settings):
            source = ["--index-url", index or CPU_TORCH_INDEX]
            subprocess.check_call([*pinned, "--no-deps", *source, "torch"], cwd=ROOT)
        else:
            warning = _(
                "pip is set to use package sources of your own. PyTorch from a mirror of PyPI "
                "brings several gigabytes of CUDA, which the course never uses. To avoid that, "
                "press Ctrl-C, and name this index of CPU builds, or a mirror of it:"
            )
            print(f"{warning}\n    COURSE_TORCH_INDEX={CPU_TORCH_INDEX} python run.py", flush=True)
    subprocess.check_call([*pinned, "--editable", f".{extras}"], cwd=ROOT)


def set_up(extras: str) -> None:
    usable = PYTHON.exists() and not UNFINISHED.exists()
    if usable and stamp(extras).exists():
        return
    # An existing .venv keeps its own Python, whichever one runs this file.
    if not usable and (reason := obstacle()):
        sys.exit(reason)
    print(
        _("Installing the course in .venv. The first time, this takes a few minutes."), flush=True
    )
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
            _(
                "The install failed; the reason is above. Check your network and disk space, then "
                "run this again. (Debian and Ubuntu also need the python3-venv package.)"
            )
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
    # A console that cannot show Chinese gets question marks rather than an exception.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    testing = arguments[:1] == ["test"]
    try:
        set_up("[test]" if testing else "")
    except KeyboardInterrupt:
        sys.exit("\n" + _("The install was interrupted. Run this again to finish it."))
    if testing:
        os.chdir(ROOT)
    command = [str(PYTHON), "-m", *module_and_arguments(arguments)]
    if os.name == "posix":
        os.execv(PYTHON, command)
    # Ctrl-C is the command's to answer.
    signal.signal(signal.SIGINT, lambda *ignored: None)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
