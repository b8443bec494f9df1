"""The bubblewrap command that shows a worker Python, the package, and nothing else."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import course
from course import workspace
from course.errors import CourseError
from course.grading import limits
from course.language import COMPILED, _

SCRATCH = ("/scratch", "/dev/shm")
MESSAGES = Path("/course-messages")  # like a pack, but with only the package's own catalogues
PACKAGE = Path(course.__file__).resolve().parent
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_ISOLATION = "--unshare-all --cap-drop ALL --die-with-parent --new-session --as-pid-1"


def _installation() -> list[Path]:
    prefixes = {sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    return [Path(prefix, part) for prefix in sorted(prefixes) for part in parts]


def _libraries() -> list[Path]:
    """The import path without the working folder or a checkout, which hold more than code."""
    torch = find_spec("torch")
    homes = [*_installation(), *([Path(torch.origin).parents[1]] if torch and torch.origin else [])]
    return [
        path
        for path in map(Path, sys.path)
        if path.name in ("site-packages", "dist-packages") or any(map(path.is_relative_to, homes))
    ]


def import_path() -> str:
    """PYTHONPATH for a worker, so that it runs the very package that the parent does."""
    wanted = [*_libraries(), PACKAGE.parent]
    in_order = [path for path in map(Path, sys.path) if path in wanted]
    return os.pathsep.join(map(str, dict.fromkeys([*in_order, PACKAGE.parent])))


def _mounts(private: Iterable[Path]) -> list[str]:
    """Bind what Python needs, and cover any private path that happens to lie inside it."""
    needed = [*map(Path, _SYSTEM), *_installation(), *_libraries(), PACKAGE, Path(sys.executable)]
    shown = {form for path in needed if path.exists() for form in (path, path.resolve())}
    plan = dict.fromkeys(shown, True)
    for secret in (path.resolve() for path in private if path.exists()):
        for path in shown:
            if path.resolve() in secret.parents:
                plan.setdefault(path / secret.relative_to(path.resolve()), False)
    options, covers = [], []
    for path in sorted(plan):
        visible = next((plan[parent] for parent in path.parents if parent in plan), False)
        if plan[path] and not visible:
            options += ["--ro-bind", str(path), str(path)]
        elif visible and not plan[path] and path.is_dir():
            options += ["--tmpfs", str(path)]
            covers += ["--remount-ro", str(path)]
        elif visible and not plan[path]:
            options += ["--ro-bind", os.devnull, str(path)]
    return options + covers


def command(private: Iterable[Path]) -> list[str]:
    """What to put before a worker's command. Raises if bubblewrap is missing or cannot run."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise CourseError(_("bubblewrap is not installed."))
    try:
        # Releases before 0.7 cannot limit the size of a folder.
        can_limit = b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout
        size = ["--size", str(limits.SCRATCH_BYTES)] if can_limit else []
        words = [bwrap, *_ISOLATION.split(), "--proc", "/proc", "--dev", "/dev"]
        for folder in SCRATCH:
            words += [*size, "--tmpfs", folder]
        # Another copy of the course may be installed beside the one that is running.
        copies = [library / "course/material" for library in _libraries()]
        words += _mounts([*private, *copies, workspace.material(), Path.home(), Path.cwd()])
        for path in workspace.material().glob(f"translations/*/{COMPILED}/course-*.mo"):
            words += ["--ro-bind", str(path), str(MESSAGES.joinpath(*path.parts[-4:]))]
        words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", SCRATCH[0], "--"]
        trial = subprocess.run([*words, sys.executable, "-c", ""], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", None) or _("no answer")
    else:
        if trial.returncode == 0:
            return words
        reason = trial.stderr.decode(errors="replace").strip()[-300:]
    message = _("bubblewrap is installed but cannot run ({reason}).", reason=reason)
    if APPARMOR_SWITCH.is_file() and APPARMOR_SWITCH.read_bytes().strip() == b"1":
        message += " " + _(
            "AppArmor stops it here, as it does on Ubuntu 24.04. To allow it until the next "
            "restart, run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    raise CourseError(message)
